"""New settings for a gmetad that runs, expected hosts, and the budget of the RRDs."""
import os
import signal
import socket
import time
from pathlib import Path

from harness.dashboard import HTTP_PORT, api
from harness.gmetad import PORTS, Source, cluster_xml, host_xml, metric_xml
from harness.processes import stop_detached
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PORT = 8656
LISTEN = f'listen "c" 1 127.0.0.1:{PORT}'
HOST = Spoof("10.0.0.1", "n1")


def edit(gmetad, old, new):
    text = gmetad.config.read_text()
    assert old in text
    gmetad.config.write_text(text.replace(old, new))


def reload(gmetad, **options):
    return gmetad.host.run("vagus", "reload", "--rrd-root", gmetad.rrds, **options)


def firing(gmetad):
    return {(alert["name"], alert["host"]): alert["since"] for alert in gmetad.status()["alerts"]}


def polled(name):
    return Source(lambda _: cluster_xml(name, int(time.time()),
                                        [host_xml("h", metric_xml("m", 1))]))


def test_sighup_takes_new_rules_and_sources_and_keeps_the_state(start, tmp_path):
    pages = tmp_path / "pages"
    page = f"'echo $VAGUS_ALERT $VAGUS_STATE >>{pages}'"
    old, new = polled("old"), polled("new")
    gmetad = start(LISTEN, f"data_source first 1 {old.endpoint}", f'alert stays "t > 1" {page}',
                   f'alert goes "t > 2" {page}', f'alert eased "t > 3" {page}')
    send(PORT, HOST.describe(Metric("t")), HOST.value("t", 9))
    wait_for(lambda: len(firing(gmetad)) == 3 and gmetad.value("old/h/m"), "the first state")
    since = firing(gmetad)["stays", "n1"]

    edit(gmetad, f"data_source first 1 {old.endpoint}",
         f"data_source second 1 {new.endpoint}\ngridname Renamed\n"
         f"http_listen 127.0.0.1:{HTTP_PORT}")
    edit(gmetad, "alert goes", "alert comes")
    edit(gmetad, "t > 3", "t > 30")
    gmetad.daemon.send(signal.SIGHUP)
    wait_for(lambda: gmetad.value("new/h/m"), "the new source")
    wait_for(lambda: len(pages.read_text().splitlines()) == 6, "three more messages")
    assert sorted(pages.read_text().splitlines()[3:]) == ["comes firing", "eased cleared",
                                                          "goes gone"]
    assert firing(gmetad)["stays", "n1"] == since and len(firing(gmetad)) == 2
    assert float(gmetad.value("c/n1/t")) == 9 and gmetad.value("old/h/m") is None
    assert api("grid")["name"] == "Renamed"

    edit(gmetad, LISTEN, f'listen "c" 1 127.0.0.1:{PORT + 1}')
    reload(gmetad)
    send(PORT + 1, HOST.value("t", 0))
    wait_for(lambda: not firing(gmetad), "a value on the new port")
    samples = gmetad.figure("samples_total")
    wait_for(lambda: gmetad.figure("samples_total") > samples + 4, "more samples")


def test_bad_settings_leave_the_old_in_place(start):
    gmetad = start(LISTEN, 'alert hot "t > 1"', f"http_listen 127.0.0.1:{HTTP_PORT}")
    good = gmetad.config.read_text()
    send(PORT, HOST.describe(Metric("t")), HOST.value("t", 9))
    before = wait_for(lambda: firing(gmetad), "the alert")
    taken = socket.create_server(("127.0.0.1", next(PORTS)))
    moved = f'listen "d" 1 127.0.0.1:{PORT + 1}\n'
    for old, new, cause in [
            ("t > 1", "t >", 'alert "hot": at its end'),
            ("rrd_rootdir", "journal_dir /nowhere\nrrd_rootdir", "journal_dir has changed"),
            (f"xml_port {gmetad.xml_port}", f"{moved}xml_port {taken.getsockname()[1]}", "in use"),
            (f":{HTTP_PORT}", f":{taken.getsockname()[1]}", "in use")]:
        gmetad.config.write_text(good.replace(old, new).replace("alert hot", "alert new")
                                 if cause == "in use" else good.replace(old, new))
        result = reload(gmetad, check=False)
        assert result.returncode == 2 and "keeping the old settings" in result.stderr
        assert cause in result.stderr and cause in gmetad.daemon.log
        assert firing(gmetad) == before and api("grid")["alerts"] == 1
    wait_for(lambda: [member["name"] for member in api("grid")["members"]] == ["c"], "one cluster")
    send(PORT, HOST.value("t", 0))
    wait_for(lambda: not firing(gmetad), "a new value")


def test_a_port_that_was_ours_is_waited_for_without_blocking(start):
    gmetad = start(LISTEN)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as lingering:
        lingering.bind(("127.0.0.2", PORT))
        edit(gmetad, f"127.0.0.1:{PORT}", f"0.0.0.0:{PORT}")
        reload(gmetad)
        wait_for(lambda: gmetad.problem("in use; trying again"), "the problem")
    wait_for(lambda: send(PORT, HOST.describe(Metric("t")), HOST.value("t", 9))
             or gmetad.value("c/n1/t"), "a value")
    assert gmetad.status()["problems"] == []


def test_replaced_settings_are_freed(start):
    """Each holds 1 MB. Sanitizers are told to reuse freed memory at once."""
    source = polled("p")
    options = f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:quarantine_size_mb=0"
    gmetad = start(LISTEN, f"data_source p 1 {source.endpoint}", 'alert rule0 "m > 0"',
                   "notify command true", "notify_wait 1h",
                   f"alert big down {'x' * 500_000}", entrance=["env", options])

    def size_after(reloads):
        for number in reloads:
            edit(gmetad, f"rule{number} ", f"rule{number + 1} ")
            reload(gmetad)
        status = Path(f"/proc/{gmetad.daemon.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) << 10

    wait_for(lambda: firing(gmetad), "the alert")
    settled = size_after(range(3))
    assert size_after(range(3, 11)) < settled + (4 << 20)
    assert gmetad.daemon.stop() == 0


def test_a_detached_gmetad_finds_its_relative_paths_again(local, tmp_path):
    (tmp_path / "gmetad.conf").write_text(
        f"{LISTEN}\nsetuid off\nrrd_rootdir rrds\nInclude rules/*.conf\n")
    local.run("gmetad", "-c", "gmetad.conf", "-p", tmp_path / "pid", cwd=tmp_path)
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules/a.conf").write_text("alert added down\n")
    try:
        local.run("vagus", "reload", "--rrd-root", tmp_path / "rrds")
        assert "added" in local.run("vagus", "alerts", "--rules", "--rrd-root",
                                    tmp_path / "rrds").stdout
    finally:
        stop_detached(int((tmp_path / "pid").read_text()))


def test_expected_hosts(start):
    gmetad = start(LISTEN, "settle_time 2", "expect_hosts c n[1-3]", "alert dead down",
                   "host_dmax 1")
    wait_for(lambda: send(PORT, *HOST.heartbeat(60)) or len(firing(gmetad)) == 2, "two alerts")
    assert set(firing(gmetad)) == {("dead", "n2"), ("dead", "n3")}
    result = gmetad.host.run("vagus", "forget", "n2", "--rrd-root", gmetad.rrds, check=False)
    assert result.returncode == 2 and "expect_hosts names it" in result.stderr

    before = firing(gmetad)
    assert gmetad.daemon.stop() == 0
    gmetad.start()
    assert firing(gmetad) == before and len(gmetad.grid().findall("CLUSTER/HOST[@IP='']")) == 2
    edit(gmetad, "n[1-3]", "n1 n2")
    reload(gmetad)
    send(PORT, *Spoof("10.0.0.2", "n2").heartbeat(60))
    wait_for(lambda: send(PORT, *HOST.heartbeat(60), *Spoof("10.0.0.2", "n2").heartbeat(60))
             or not firing(gmetad), "both alerts to end")
    assert [host.get("NAME") for host in gmetad.grid().iter("HOST")] == ["n1", "n2"]


def test_a_host_that_has_yet_to_return_can_be_forgotten(start):
    gmetad = start(LISTEN, 'alert hot "t > 1"')
    send(PORT, *HOST.heartbeat(600), HOST.describe(Metric("t")), HOST.value("t", 9))
    wait_for(lambda: firing(gmetad), "the alert")
    assert gmetad.daemon.stop() == 0
    gmetad.start()
    assert firing(gmetad)
    gmetad.host.run("vagus", "forget", "n1", "--rrd-root", gmetad.rrds)
    assert firing(gmetad) == {}


def stored(gmetad):
    gmetad.flush()
    return sorted(gmetad.rrds.rglob("*.rrd"))


def test_short_lived_names_cannot_fill_the_disk(start):
    gmetad = start(LISTEN, "rrd_budget 200K")
    send(PORT, *HOST.heartbeat(60), HOST.describe(Metric("old")), HOST.value("old", 1))
    old = gmetad.rrds / "c/n1/old.rrd"
    wait_for(lambda: old in stored(gmetad), "the first file")
    samples = gmetad.figure("samples_total")
    wait_for(lambda: gmetad.figure("samples_total") > samples + 1, "a recount to be due")
    for number in range(30):
        send(PORT, HOST.describe(Metric(f"job{number}", dmax=600)), HOST.value(f"job{number}", 1))
    problem = wait_for(lambda: gmetad.problem("in all)"), "the budget")
    assert "the RRDs have reached rrd_budget, 200K, so new series get no history" in problem
    size = sum(path.stat().st_size for path in stored(gmetad))
    assert 150 * 1024 < size == gmetad.figure("rrd_bytes") < 220 * 1024
    assert gmetad.value("c/n1/job29") and gmetad.figure("samples_dropped_total") > 0
    written = old.read_bytes()
    wait_for(lambda: stored(gmetad) and old.read_bytes() != written, "the old file to go on")

    edit(gmetad, "rrd_budget 200K", "rrd_min_free 1000000T")
    reload(gmetad)
    wait_for(lambda: gmetad.problem("the disk is down to rrd_min_free"), "the floor")
    edit(gmetad, "rrd_min_free 1000000T", "rrd_budget 100%")
    reload(gmetad)
    wait_for(lambda: gmetad.rrds / "c/n1/job29.rrd" in stored(gmetad)
             and not gmetad.status()["problems"], "every series to be stored")
