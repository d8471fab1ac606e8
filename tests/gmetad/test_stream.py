"""The live stream: whose values it gives, and for how long."""
import itertools
import math
import signal
import socket
import struct
import time
from contextlib import ExitStack

import pytest

from harness.gmetad import Source, cluster_xml, host_xml, metric_xml
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

FOLLOW, VALUE, DATAGRAM = 1, 2, 3
PORTS = {"z": 8656, "a": 8657, "b": 8658}
LISTEN = [f'listen "{name}" 600 127.0.0.1:{port}' for name, port in PORTS.items()]
PORT = PORTS["z"]
NODE = Spoof("10.0.0.1", "node")
MARKS = itertools.count()


def text(string):
    return struct.pack(">I", len(string) + 1) + string.encode() + b"\0"


class Follower:
    """Without a cluster, it asks as the first release did. NaN is given as None."""

    def __init__(self, link, metrics, cluster):
        self.link, self.stream = link, link.makefile("rb")
        self.send(FOLLOW, struct.pack(">I", len(metrics)) + b"".join(map(text, metrics))
                  + (b"" if cluster is None else text(cluster)))

    def send(self, kind, body):
        self.link.sendall(struct.pack(">IH", len(body), kind) + body)

    def forward(self, *datagrams):
        for datagram in datagrams:
            self.send(DATAGRAM, text("10.0.0.1") + struct.pack(">I", len(datagram)) + datagram)

    def next(self):
        size, kind = struct.unpack(">IH", self.stream.read(6))
        body = self.stream.read(size)
        assert kind == VALUE
        host_size, = struct.unpack_from(">I", body)
        value, = struct.unpack(">d", body[-16:-8])
        return (body[4:3 + host_size].decode(), body[8 + host_size:-17].decode(),
                None if math.isnan(value) else value)

    def so_far(self):
        """What has been sent about NODE, up to a mark that this puts into the stream."""
        marker, mark = Spoof("10.0.0.2", "marker"), next(MARKS)
        self.forward(marker.describe(Metric("m")), marker.value("m", mark))
        return [(metric, value) for host, metric, value in iter(self.next, ("marker", "m", mark))
                if host == "node"]


@pytest.fixture
def gmetad(start, tmp_path):
    return lambda *lines: start(*lines, f'stream_socket "{tmp_path}/stream"', "write_rrds off")


@pytest.fixture
def follow(tmp_path):
    def following(*metrics, cluster=None):
        link = stack.enter_context(socket.socket(socket.AF_UNIX))
        link.settimeout(20)
        link.connect(f"{tmp_path}/stream")
        return Follower(link, metrics, cluster)

    with ExitStack() as stack:
        yield following


def report(daemon, cluster, **values):
    for name, value in values.items():
        send(PORTS[cluster], NODE.describe(Metric(name)), NODE.value(name, value))
        wait_for(lambda: daemon.value(f"{cluster}/node/{name}") == f"{value:f}", "the value")


def test_a_follower_outlasts_the_settings_that_it_began_under(gmetad, follow):
    daemon = gmetad(*LISTEN)

    def add_a_channel(port):
        daemon.config.write_text(f'{daemon.config.read_text()}listen "b" 600 127.0.0.1:{port}\n')
        daemon.daemon.send(signal.SIGHUP)
        wait_for(lambda: daemon.daemon.log.count("settings again") == port - 8658, "the reload")

    add_a_channel(8659)
    follower = follow("m")
    assert follower.so_far() == []
    add_a_channel(8660)
    report(daemon, "z", m=1)
    report(daemon, "a", m=2)
    assert {value for _, value in follower.so_far()} == {1}


def test_it_gives_what_is_followed(gmetad, follow):
    daemon = gmetad(f'listen "c" 1 127.0.0.1:{PORT}')
    hosts = [Spoof("10.0.0.1", f"{number:060}") for number in range(2000)]  # several slices
    for number, host in enumerate(hosts):
        send(PORT, host.describe(Metric("m")), host.value("m", number))
        if number % 100 == 99:
            wait_for(lambda: daemon.figure("series") > number, "the hosts")
    follower = follow("m")
    assert [follower.next()[2] for _ in hosts] == list(range(len(hosts)))
    follower.forward(NODE.describe(Metric("other")), NODE.value("other", 1),
                     NODE.describe(Metric("m", dmax=1)), NODE.value("m", 2.5))
    assert follower.next() == ("node", "m", 2.5)
    assert follower.next() == ("node", "m", None), "it has expired"


def test_a_host_of_the_clients_cluster_displaces_its_namesakes(gmetad, follow):
    daemon = gmetad(*LISTEN)
    report(daemon, "a", m=1, other=2)
    follower = follow("m", "other", cluster="b")
    assert follower.so_far() == [("m", 1), ("other", 2)]
    report(daemon, "b", m=3)
    assert dict(follower.so_far()) == {"m": 3, "other": None}

    report(daemon, "a", m=4, other=5)
    report(daemon, "z", m=6)
    assert {value for _, value in follower.so_far()} <= {3, None}
    assert follow("m", "other", cluster="b").so_far() == [("m", 3), ("other", None)]


@pytest.mark.parametrize("cluster", [None, "elsewhere"])
def test_foreign_namesakes_do_not_mix(gmetad, follow, cluster):
    daemon = gmetad(*LISTEN)
    report(daemon, "b", m=1)
    report(daemon, "a", m=2)
    follower = follow("m", cluster=cluster)
    report(daemon, "b", m=3)
    report(daemon, "a", m=4)
    assert follower.so_far() == [("m", 2), ("m", 4)]
    report(daemon, "z", m=5)
    report(daemon, "a", m=6)
    assert follower.so_far() == [("m", None), ("m", 5)], "the first channel's comes first"


def test_only_a_foreign_host_yields_when_it_is_down(gmetad, follow):
    daemon = gmetad(*LISTEN)
    report(daemon, "b", m=1)
    report(daemon, "a", m=2)
    owner, stranger = follow("m", cluster="a"), follow("m", cluster="elsewhere")
    assert stranger.so_far() == [("m", 2)]
    send(PORTS["a"], *NODE.heartbeat(1))
    assert stranger.next() == ("node", "m", 1)
    assert set(owner.so_far()) == {("m", 2)}


def test_a_namesake_follows_a_host_that_has_expired(gmetad, follow):
    source = Source(lambda _: cluster_xml("far", 0, [host_xml("node", metric_xml("m", 1))]))
    daemon = gmetad(f'listen "z" 1 127.0.0.1:{PORT}', f'data_source "far" 600 {source.endpoint}',
                    "host_dmax 2")
    source.wait_for_poll(1)
    report(daemon, "z", m=2)
    follower = follow("m", cluster="z")
    assert [follower.next()[2] for _ in range(3)] == [2, None, 1]


@pytest.mark.parametrize("cluster, lands_in", [
    ("b", "b"), ("polled", "polled"), ("elsewhere", "z"), (None, "z")])
def test_datagrams_land_in_the_clients_cluster(gmetad, follow, cluster, lands_in):
    source = Source(lambda _: cluster_xml("polled", 0, []))
    daemon = gmetad(*LISTEN, f'data_source "polled" 600 {source.endpoint}')
    source.wait_for_poll(1)
    follower = follow("m", cluster=cluster)
    follower.forward(NODE.describe(Metric("m")), NODE.value("m", 7))
    assert follower.so_far()[-1] == ("m", 7)
    assert [group.get("NAME") for group in daemon.grid() if len(group)] == [lands_in]


def test_a_value_goes_stale_while_its_host_lives_on(gmetad, follow):
    daemon = gmetad(*LISTEN)
    follower = follow("constant", "m", "sensor", "untimed")
    assert follower.so_far() == []
    sent = time.monotonic()
    for metric in (Metric("constant", slope="zero", tmax=1), Metric("untimed", tmax=0),
                   Metric("sensor", tmax=1)):
        send(PORT, NODE.describe(metric), NODE.value(metric.name, 1))
    assert [follower.next()[1:] for _ in range(4)] == [
        ("constant", 1), ("untimed", 1), ("sensor", 1), ("sensor", None)]
    assert time.monotonic() - sent >= 4 and daemon.sums("z")["hosts"] == (2, 0)
    assert follow("constant", "m", "sensor").so_far() == [("constant", 1), ("sensor", None)]

    send(PORT, NODE.value("sensor", 1))
    wait_for(lambda: ("sensor", 1) in follower.so_far(), "the value to count again")


def test_a_polled_value_is_judged_by_its_age_and_the_step(gmetad, follow):
    source = Source(lambda _: cluster_xml("c", 0, [host_xml(
        "node", metric_xml("m", 1, tmax=1, age=30), metric_xml("old", 2, tmax=1, age=200))]))
    gmetad(f'data_source "c" 60 {source.endpoint}')
    source.wait_for_poll(1)
    follower = follow("m", "old")
    assert [follower.next()[1:] for _ in range(2)] == [("m", 1), ("old", None)]


def test_gmond_declares_how_seldom_it_sends(gmetad, local):
    daemon = gmetad(*LISTEN)
    (local.folder / "gmond.conf").write_text(f"""
        globals {{ deaf = yes  setuid = no }}
        udp_send_channel {{ host = 127.0.0.1  port = {PORT} }}
        collection_group {{ time_threshold = 900  metric {{ name = "load_one" }} }}
    """)
    local.start("gmond", "-f", "-c", "gmond.conf")
    wait_for(lambda: daemon.grid().find(".//METRIC[@NAME='load_one'][@TMAX='900']") is not None,
             "its tmax")
