"""What gmetad knows after a restart, and metrics that have stopped."""
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.dashboard import HTTP_PORT, api
from harness.gmetad import Source, cluster_xml, host_xml, metric_xml, rows
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PORT = 8656
LISTEN = f'listen "c" 1 127.0.0.1:{PORT}'
DEAD, ALIVE = Spoof("10.0.0.1", "dead.example"), Spoof("10.0.0.2", "alive")


def roster(gmetad):
    return gmetad.rrds / ".vagus-journal/roster"


def was_saved_as_down(gmetad):
    """After the dead host's address come 30 bytes of its record, and then whether it was up."""
    return roster(gmetad).read_bytes().partition(b"10.0.0.1\0")[2][30:31] == b"\0"


def while_alive(condition, what):
    return wait_for(lambda: send(PORT, *ALIVE.heartbeat(1)) or condition(), what)


def with_a_dead_host(start, *lines):
    gmetad = start(LISTEN, *lines)
    send(PORT, *DEAD.heartbeat(1), DEAD.describe(Metric("temp", "C", title="Heat")),
         DEAD.value("temp", "91.5"))
    while_alive(lambda: gmetad.sums("c").get("hosts") == (1, 1), "one to be down")
    return gmetad


def firing(gmetad):
    return sorted((alert["name"], alert["host"], alert["since"])
                  for alert in gmetad.status()["alerts"])


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_dead_host_stays_down_and_its_alerts_page_once(start, tmp_path, ending):
    pages = tmp_path / "pages"
    page = f"'echo $VAGUS_ALERT $VAGUS_STATE >>{pages}'"
    gmetad = with_a_dead_host(start, f'alert "down" "down on dead*" {page}',
                              f'alert "hot" "temp > 85" {page}')
    while_alive(lambda: len(pages.read_text().splitlines()) == 2
                and b"down\0" in (saved := roster(gmetad).with_name("alerts").read_bytes())
                and b"VAGUS_" not in saved and was_saved_as_down(gmetad), "the pages and the files")
    before = firing(gmetad)
    gmetad.daemon.stop(ending)
    gmetad.start()

    assert firing(gmetad) == before and len(before) == 2
    metric = gmetad.grid().find("CLUSTER/HOST[@NAME='dead.example']/METRIC[@NAME='temp']")
    assert (metric.get("VAL"), metric.get("UNITS")) == ("91.5", "C") and int(metric.get("TN")) >= 4
    while_alive(lambda: gmetad.sums("c").get("hosts") == (1, 1), "the other to be heard")
    send(PORT, *DEAD.heartbeat(5), DEAD.value("temp", 40))
    wait_for(lambda: sorted(pages.read_text().splitlines()) == [
        "down cleared", "down firing", "hot cleared", "hot firing"], "both to clear")


def test_a_host_that_dies_while_gmetad_is_away_goes_down_in_its_usual_time(start):
    gmetad = start(LISTEN, 'alert "down" "down"')
    send(PORT, *DEAD.heartbeat(1), *ALIVE.heartbeat(1), ALIVE.describe(Metric("once")),
         ALIVE.value("once", "7"))
    wait_for(lambda: gmetad.sums("c").get("hosts") == (2, 0), "both")
    gmetad.daemon.stop()
    gmetad.start()
    assert [host for _, host, _ in while_alive(lambda: firing(gmetad), "an alert")] == \
        ["dead.example"]
    assert gmetad.value("c/alive/once") == "7"


def test_a_polled_source_that_has_forgotten_a_host_does_not_hide_it(start):
    hosts = [host_xml("up"), host_xml("down", metric_xml("m", 3, age=500), age=500)]
    source = Source(lambda n: cluster_xml("p", int(time.time()), hosts))
    gmetad = start(f'data_source "p" 1 {source.endpoint}')
    source.wait_for_poll(1)
    gmetad.daemon.stop()
    hosts.pop()
    gmetad.start()
    wait_for(lambda: gmetad.sums("p").get("hosts") == (1, 1), "the host")
    assert gmetad.value("p/down/m") == "3"


def test_the_hosts_of_a_dead_collector_are_down_and_page_once(start, tmp_path):
    pages = tmp_path / "pages"
    source = Source(lambda n: cluster_xml("p", int(time.time()), [
        host_xml(f"n{number}", metric_xml("m", 3), tmax=1) for number in range(21)]))
    gmetad = start(f'data_source "not p" 1 {source.endpoint}', "alert dead down", "notify_wait 0",
                   f"notify command 'echo $VAGUS_SUMMARY >>{pages}'",
                   f"http_listen 127.0.0.1:{HTTP_PORT}")
    source.wait_for_poll(1)
    source.close()
    for _ in range(2):
        assert gmetad.daemon.stop() == 0
        gmetad.start()
        wait_for(lambda: [(member["name"], member["hosts_down"])
                          for member in api("grid")["members"]] == [("p", 21)], "the hosts")
        wait_for(lambda: len(firing(gmetad)) == 21 and gmetad.value("p/n20/m") == "3", "the rest")
    assert gmetad.daemon.stop() == 0
    assert wait_for(pages.read_text, "the message") == "dead: firing on 21 hosts\n"


def test_a_cluster_that_was_renamed_meanwhile_does_not_return(start):
    names = ["old"]
    source = Source(lambda n: cluster_xml(names[-1], int(time.time()), [host_xml("h", age=500)]))
    gmetad = start(f"data_source p 1 {source.endpoint}")
    source.wait_for_poll(1)
    gmetad.daemon.stop()
    names.append("new")
    gmetad.start()
    source.wait_for_poll(source.polls + 4)
    assert [cluster.get("NAME") for cluster in gmetad.grid()] == ["new"]


def test_a_metric_that_stops_with_the_restart_is_still_listed(start):
    gmetad = start(LISTEN, "settle_time 1")
    send(PORT, *ALIVE.heartbeat(60), ALIVE.describe(Metric("plugin")))
    for number in range(3):
        send(PORT, ALIVE.value("plugin", number))
        time.sleep(1.1)  # its pace
    send(PORT, ALIVE.value("plugin", "9"))
    wait_for(lambda: gmetad.value("c/alive/plugin") == "9", "the last value")
    for _ in range(2):
        assert gmetad.daemon.stop() == 0
        gmetad.start()
    assert while_alive(lambda: gmetad.value("c/alive/plugin"), "the metric") == "9"


def test_a_host_that_expires_while_gmetad_is_away_takes_its_alerts_along(start):
    gmetad = start(LISTEN, "host_dmax 3", 'alert hot "temp > 85"')
    send(PORT, *DEAD.heartbeat(1), DEAD.describe(Metric("temp")), DEAD.value("temp", 90))
    wait_for(lambda: firing(gmetad), "the alert")
    gmetad.daemon.stop()
    gmetad.start()
    wait_for(lambda: not firing(gmetad), "it to be gone")


def test_forget_retires_a_host_for_good(start, local):
    def forget(*words):
        return local.run("vagus", "forget", "--rrd-root", gmetad.rrds, *words, check=False)

    gmetad = with_a_dead_host(start, 'alert "down" "down on dead*"')
    assert "there is no such host" in forget("--cluster", "other", "dead.example").stderr
    result = forget("typo", "dead.example")
    assert (result.returncode, result.stderr) == (2, "vagus: typo: there is no such host\n")
    gmetad.daemon.stop()
    gmetad.start()
    assert firing(gmetad) == [] and b"dead.example" not in gmetad.ask("/")


def test_a_roster_of_version_1_opens_and_a_damaged_one_is_only_logged(start):
    gmetad = start(LISTEN, 'alert "down" "down"')
    sample = Path(__file__).with_name("fixtures") / "roster-1"
    gmetad.daemon.stop()
    shutil.copy(sample, roster(gmetad))
    gmetad.start()
    assert gmetad.value("c/dead.example/temp") == "91.5"
    assert "firing" not in gmetad.daemon.log and len(firing(gmetad)) == 1

    gmetad.daemon.stop()
    roster(gmetad).write_bytes(sample.read_bytes()[:-9])
    gmetad.start()
    assert "roster is cut off" in gmetad.daemon.log


def test_a_metric_that_has_stopped_leaves_a_gap_and_a_rare_one_goes_on(start):
    gmetad = start(LISTEN, 'alert "hot" "sensor > 85 for 6s"')
    began = int(time.time())
    metrics = [Metric("sensor", tmax=1), Metric("constant", slope="zero", tmax=1), Metric("rare")]
    send(PORT, *ALIVE.heartbeat(1), *map(ALIVE.describe, metrics),
         *(ALIVE.value(metric.name, 90) for metric in metrics))
    while_alive(lambda: "sensor" in gmetad.sums("c"), "the sensor")
    while_alive(lambda: gmetad.sums("c").keys() == {"hosts", "constant", "rare"}, "it to stop")
    stopped = int(time.time())
    while_alive(lambda: time.time() > stopped + 4, "a gap")
    gmetad.flush()
    last = {name: max(rows(gmetad.rrds / f"c/alive/{name}.rrd", began - 1, began + 99))
            for name in ("sensor", "constant", "rare")}
    assert last["sensor"] <= stopped < min(last["constant"], last["rare"]) and not firing(gmetad)


def test_what_cron_sends_hourly_goes_on_when_polled(start):
    source = Source(lambda n: cluster_xml("p", int(time.time()), [host_xml(
        "h", metric_xml("hourly", 1, age=3000 + n), metric_xml("dead", 1, age=3000 + n, tmax=20))]))
    gmetad = start(f'data_source "p" 1 {source.endpoint}')
    assert wait_for(lambda: len(sums := gmetad.sums("p")) > 1 and sums, "sums").keys() == \
        {"hosts", "hourly"}
