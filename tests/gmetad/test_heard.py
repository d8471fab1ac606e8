"""Channels that are heard directly."""
import json
import signal
import time
from urllib.request import urlopen

import pytest

from harness.cluster import Cluster
from harness.gmetad import PORTS, Gmetad, rows
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PORT = 8656
LISTEN = f'listen "c" 1 127.0.0.1:{PORT}'
NODE = Spoof("10.0.0.1", "node")


def test_a_quiet_sender_leaves_no_gap_and_a_dead_one_does(start):
    gmetad = start(LISTEN)
    began = int(time.time())
    send(PORT, *NODE.heartbeat(2), NODE.describe(Metric("m")), NODE.value("m", 5))
    wait_for(lambda: gmetad.sums("c") == {"hosts": (1, 0), "m": (5, 1)}, "the host")
    wait_for(lambda: gmetad.sums("c") == {"hosts": (0, 1)}, "the host to be down")
    down = int(time.time())
    wait_for(lambda: time.time() > down + 4, "a gap")
    send(PORT, NODE.value("m", 6))
    wait_for(lambda: gmetad.sums("c").get("m") == (6, 1), "its return")
    gmetad.flush()
    stored = rows(gmetad.rrds / "c/node/m.rrd", began - 1, began + 99)
    fives = [when for when in stored if stored[when] == 5]
    assert len(fives) >= 3 and fives == list(range(fives[0], fives[-1] + 1))
    assert 6 in stored.values() and not {down + 1, down + 2, down + 3} & stored.keys()


def test_the_archives_of_vagus_up_keep_maxima(local):
    cluster = Cluster(local).up("--step", "1")
    path = wait_for(lambda: next(cluster.folder.glob("rrds/*/n/*.rrd"), None), "a file")
    assert '.cf = "MAX"' in local.run("rrdtool", "info", path).stdout


def test_a_node_with_our_defaults_is_down_after_8_seconds(network, tmp_path):
    node = network.add("node")
    gmetad = Gmetad(node, tmp_path, 'listen "c" 239.2.11.71:8649', "all_trusted on")
    (tmp_path / "gmond.conf").write_text(node.run("gmond", "-t").stdout)
    gmond = node.start("gmond", "-f", "-c", tmp_path / "gmond.conf")
    wait_for(lambda: gmetad.grid().find(".//HOST[@TMAX='2']") is not None, "its heartbeat")
    gmond.stop(signal.SIGKILL)
    wait_for(lambda: int(gmetad.grid().find(".//HOST").get("TN")) >= 8, "8 s of silence")
    wait_for(lambda: gmetad.sums("c")["hosts"] == (0, 1), "the count of the dead")


def test_hostile_names_stay_inside_the_root(start):
    gmetad = start(LISTEN)
    names = ["a/b", "..", "../../escape", "/etc/x", "__SummaryInfo__", "tab\there", "x" * 255, "ok"]
    for number, name in enumerate(names):
        host = Spoof("10.0.0.1", name)  # one address, many names
        send(PORT, host.describe(Metric(name, units='R&D <"', title="in & out")),
             host.value(name, number))
    wait_for(lambda: len(gmetad.sums("c")) == len(names) + 1, "all sums")
    assert {host.get("NAME") for host in gmetad.grid().iter("HOST")} == set(names)
    gmetad.flush()
    assert len(list((gmetad.rrds / "c").rglob("*.rrd"))) == 2 * len(names)
    assert {path.name for path in gmetad.rrds.parent.iterdir()} == {"gmetad.conf", "rrds"}
    assert (gmetad.rrds / "c/__Escaped__/a%2Fb/__Escaped__/a%2Fb.rrd").exists()
    assert (gmetad.rrds / "c/ok/ok.rrd").exists()


def test_expired_names_are_given_back(start):
    gmetad = start(LISTEN, "write_rrds off")
    for number in range(500):
        send(PORT, NODE.describe(Metric(f"m{number}", dmax=1)), NODE.value(f"m{number}", 1))
        if number % 100 == 99:
            wait_for(lambda: gmetad.figure("datagrams_total") == 2 * (number + 1), "the datagrams")
    wait_for(lambda: gmetad.figure("series") == 0, "expiry")
    wait_for(lambda: gmetad.sums() == {"hosts": (1, 0)}, "the sums to go")
    assert gmetad.figure("recent_bytes") == 0


def test_a_silent_host_expires_and_keeps_its_history(start):
    gmetad = start(LISTEN, "host_dmax 3")
    began = int(time.time())
    send(PORT, NODE.describe(Metric("m")), NODE.value("m", 5))
    wait_for(lambda: gmetad.figure("samples_total") > 0, "a sample")
    wait_for(lambda: gmetad.figure("hosts") == 0, "the host to expire")
    wait_for(lambda: gmetad.figure("stored_series") == 0, "the store to let go")
    assert gmetad.figure("series") == gmetad.figure("recent_bytes") == 0
    assert set(rows(gmetad.rrds / "c/node/m.rrd", began - 1, began + 99).values()) == {5}


def test_a_channel_waits_for_its_address(network, tmp_path):
    head = network.add("head")
    gmetad = Gmetad(head, tmp_path / "gmetad", f'listen "c" 10.77.0.99:{PORT}', "all_trusted on")
    assert gmetad.problem('listen "c"')
    head.run("ip", "address", "add", "10.77.0.99/24", "dev", "eth0")
    wait_for(lambda: not gmetad.problem('listen "c"'), "the channel to open")
    send(PORT, NODE.describe(Metric("m")), NODE.value("m", "1"), address="10.77.0.99")
    wait_for(lambda: gmetad.value("c/node/m") == "1", "the value")


def test_the_last_minutes_are_finer_than_the_step(start):
    port = next(PORTS)
    gmetad = start(f'listen "c" 600 127.0.0.1:{PORT}', f"http_listen 127.0.0.1:{port}")
    # Arrivals are kept to a tenth of a second, so the range and the pauses leave room for that.
    began = int(time.time()) - 1
    send(PORT, NODE.describe(Metric("m")))
    for value in 10, 99, 20:
        send(PORT, NODE.value("m", value))
        wait_for(lambda: int(gmetad.grid("/c/node/m").find(".//METRIC").get("TN")) >= 2
                 if gmetad.value("c/node/m") == f"{value:f}" else None, "two seconds to pass")
    address = f"http://127.0.0.1:{port}/graph.php?c=c&h=node&m=m&json=1&cs={began}&ce={began + 60}"
    with urlopen(address) as reply:
        assert {10, 99, 20} <= {point[0] for point in json.load(reply)[0]["datapoints"]}


def test_health_as_metrics(start):
    gmetad = start(LISTEN, 'health_cluster "monitoring"',
                   'alert "disk" "gmetad_disk_free_bytes > 0"')
    names = {metric.get("NAME") for metric in gmetad.grid("/monitoring").iter("METRIC")}
    assert {"gmetad_write_lag_seconds", "gmetad_samples_dropped_total", "gmetad_backlog_samples",
            "gmetad_datagrams_dropped_total", "gmetad_disk_free_bytes"} <= names
    assert [alert["name"] for alert in gmetad.status()["alerts"]] == ["disk"]
    send(PORT, b"nonsense")
    wait_for(lambda: gmetad.figure("datagrams_dropped_total") == 1, "the drop to be counted")


@pytest.mark.slow
def test_a_deaf_unicast_node_is_whole_within_a_minute_of_a_restart(start, local, tmp_path):
    gmetad = start(LISTEN, "write_rrds off")
    (tmp_path / "gmond.conf").write_text(
        "globals { deaf = yes  setuid = no  default_metrics = yes }\n"
        f"udp_send_channel {{ host = 127.0.0.1  port = {PORT} }}\n")
    local.start("gmond", "-f", "-c", tmp_path / "gmond.conf")

    def names():
        return {metric.get("NAME") for metric in gmetad.grid().iter("METRIC")}

    wait_for(lambda: {"os_name", "cpu_num", "load_one"} <= names(), "the node")
    before = names()
    gmetad.daemon.stop()
    gmetad.start()
    wait_for(lambda: before <= names(), "every metric", 60)
