"""Senders and readers that misbehave cost only themselves."""
import random
import signal
import socket
import struct

from harness.gmond import PORT, Gmond, group, parse_hosts, read_all, udp_socket_state
from harness.paths import SOURCE
from harness.spoof import Metric, Spoof, send, xdr
from harness.waiting import wait_for

HOST = Spoof("1.1.1.1", "h")


def metric(name, value=1, host=HOST, **details):
    return host.describe(Metric(name, **details)), host.value(name, value)


def test_bad_datagrams_are_counted_and_dropped(start):
    gmond = start(group("gmond_dropped_malformed"))
    whole = HOST.describe(Metric("m", group="g"))
    noise = random.Random(1)
    bad = [whole[:size] for size in range(len(whole))] + [noise.randbytes(40) for _ in range(20)]
    bad += [whole + bytes(3000), xdr(128, 0xffffffff), xdr(137, "h", "m", 0)]
    send(PORT, *bad, *metric("good"))
    gmond.wait_for("gmond_dropped_malformed", str(len(bad)))
    gmond.wait_for("good", host="h")
    assert set(gmond.metrics("h")) == {"", "good"}
    assert gmond.daemon.log.count("\n") == 2 and "it is over 1472 bytes" in gmond.daemon.log


def test_what_overruns_the_buffer_is_counted(local, ear):
    gmond = Gmond(local, "udp_recv_channel { buffer = 4096 } tcp_accept_channel {}" + ear.channel
                  + group("gmond_dropped_overrun"))
    gmond.daemon.send(signal.SIGSTOP)
    wait_for(lambda: "T" in local.run("ps", "-o", "s=", gmond.daemon.pid).stdout, "it to stop")
    send(PORT, *metric("m") * 50)
    gmond.daemon.send(signal.SIGCONT)
    wait_for(lambda: ear.until("gmond_dropped_overrun")[-1].value
             == udp_socket_state(PORT).dropped > 50, "the kernel's count")


def test_any_text_leaves_the_xml_well_formed(start):
    gmond = start()
    odd = Spoof("1.1.1.2", b"a\x01/..<\xff")
    send(PORT, *metric("a/b", "<&\"'>", odd, type="string", units="R&D", title="in & out"),
         HOST.describe(Metric("f", type="float")),
         xdr(134, HOST.identity, "f", 1, "%s%n") + struct.pack(">f", 1.5))
    gmond.wait_for("f", "1.500000", host="h")
    (found,) = [host["a/b"] for host in gmond.hosts().values() if "a/b" in host]
    assert (found["VAL"], found["UNITS"], found["TITLE"]) == ("<&\"'>", "R&D", ["in & out"])


def test_two_spoofed_names_at_one_address_are_two_hosts(start):
    gmond = start()
    send(PORT, *metric("m", 1), *metric("m", 2, Spoof("1.1.1.1", "other")))
    gmond.wait_for("m", "2.000000", host="other")
    gmond.wait_for("m", "1.000000", host="h")


def test_the_habits_of_other_senders(start):
    gmond = start()
    send(PORT, xdr(128, "", "jvm.heap", 0, "double", "jvm.heap", "", 3, 0, 0, 3,
                   "GROUP", "", "GROUP", "jvm", "GROUP", "jvm") + bytes(900),
         xdr(133, "", "jvm.heap", 0, "%s", "1.0E10") + bytes(900),
         *metric("m", "5", Spoof("name", "name"), type="int32"))
    assert gmond.wait_for("jvm.heap", "1.0E10")["GROUP"] == ["jvm", "jvm", ""]
    gmond.wait_for("m", "5", host="name")


def test_the_npm_package_feeds_it(local, start):
    gmond = start()
    local.start("node", "--input-type=commonjs", "-e", """
        const Gmetric = require("gmetric");
        for (const [hostname, spoof] of [["ignored", false], ["10.1.1.1:far", true]])
          new Gmetric().send("127.0.0.1", 8649, {hostname, spoof, group: "shop", units: "widgets",
                                                 slope: "positive", name: "made", value: 10,
                                                 type: "int32"});
        """, cwd=SOURCE)
    for host in "localhost", "far":
        made = gmond.wait_for("made", "10", host=host)
        assert (made["TYPE"], made["UNITS"], made["SLOPE"], made["GROUP"]) == \
            ("int32", "widgets", "positive", ["shop"])


def test_ganglias_counts_start_again_at_each_collection(local, ear):
    Gmond(local, "udp_recv_channel {} tcp_accept_channel {}" + ear.channel
          + group("gmond_pkts_recvd_value"))
    send(PORT, HOST.describe(Metric("m")), *[HOST.value("m", 1)] * 5)
    total = 0
    while total < 5:
        total += ear.until("gmond_pkts_recvd_value")[-1].value
    assert total == 5 and ear.until("gmond_pkts_recvd_value")[-1].value == 0


def test_metrics_and_hosts_expire(start):
    gmond = start("globals { cleanup_threshold = 1 host_dmax = 2 }")
    first = [*metric("brief", dmax=1), *metric("m", 1, Spoof("2.2.2.2", "gone"))]
    wait_for(lambda: send(PORT, *first) or "brief" in gmond.metrics("h") and gmond.metrics("gone"),
             "them to come")
    wait_for(lambda: send(PORT, *metric("kept")) or {
        host: set(metrics) for host, metrics in gmond.hosts().items()} == {"h": {"", "kept"}},
        "the silent ones to go")


def fill(hosts=100):
    """About 10 MB of XML, which no socket buffer holds."""
    for number in range(hosts):
        host = Spoof("10.0.0.1", f"big{number}")
        send(PORT, *(part for index in range(15) for part in metric(
            f"m{index}", "&" * 1300, host, type="string")))
        wait_for(lambda: udp_socket_state(PORT).queued == 0, "an empty queue")


def idle_client():
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", PORT))
    return client


def test_a_client_that_reads_too_slowly_meets_its_deadline(start):
    gmond = start("globals { client_deadline = 0.5 }")
    fill()
    with idle_client() as client:
        wait_for(lambda: client.recv(100) and "did not read its XML in time" in gmond.daemon.log,
                 "the deadline")


def test_clients_that_never_read_stall_nothing_and_are_cut_off(local, ear):
    gmond = Gmond(local, "udp_recv_channel {} tcp_accept_channel { timeout = 3000000 }"
                  "globals { max_clients = 4 }" + ear.channel + group("heartbeat"))
    fill()
    idle = [idle_client() for _ in range(6)]
    gmond.daemon.wait_for_log("max_clients is reached")

    reader = gmond.connect()
    begun = reader.recv(1000)
    late = Spoof("2.2.2.2", "late")
    send(PORT, *(part for index in range(100) for part in metric(f"m{index}", 1, late)))
    assert len(parse_hosts(begun + read_all(reader))) >= 100
    wait_for(lambda: udp_socket_state(PORT) == (0, 0), "all to be taken, and none dropped")
    assert len(gmond.metrics("late")) == 101
    ear.until("heartbeat", 2)

    wait_for(lambda: "ESTAB" not in local.run("ss", "-Htn", f"sport = {PORT}").stdout, "deadlines")
    for client in idle:
        client.close()
