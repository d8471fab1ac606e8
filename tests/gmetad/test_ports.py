"""The XML ports: who may ask, and clients that misbehave."""
import json
import socket
import subprocess
import time

from harness.gmetad import Gmetad, Source, cluster_xml, exchange, host_xml, metric_xml
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for


def big_cluster(hosts):
    metrics = [metric_xml(f"m{number}", number) for number in range(30)]
    document = cluster_xml("big one", int(time.time()),
                           [host_xml(f"h{number}", *metrics) for number in range(hosts)])
    return Source(lambda _: document)


def test_only_trusted_hosts_are_answered(network, local, tmp_path):
    named, numbered, stranger = (network.add(name) for name in ("named", "numbered", "stranger"))
    gmetad = Gmetad(local, tmp_path / "gmetad", 'listen "c" 127.0.0.1:8656', "all_trusted off",
                    f"trusted_hosts named, {numbered.address} unknown.invalid", "xml_listen ::")

    def replies(machine):
        with machine.inside():
            try:
                return [b"</GANGLIA_XML>" in exchange(port, line, network.address) for port, line in
                        [(gmetad.xml_port, b""), (gmetad.query_port, b"/\n")]]
            except ConnectionError:
                return [False, False]

    assert replies(numbered) == [True, True]
    wait_for(lambda: replies(named) == [True, True], "the name to be looked up")
    assert replies(stranger) == [False, False]
    assert f"refused {stranger.address}" in gmetad.daemon.log


def test_stuck_clients_hold_up_nobody(start):
    source = big_cluster(1500)
    gmetad = start(f'data_source "c" 60 {source.endpoint}', "write_rrds off")
    wait_for(lambda: gmetad.sums("big one").get("m1") == (1500, 1500), "the cluster")
    deaf = socket.create_connection(("127.0.0.1", gmetad.xml_port))
    mute = [socket.create_connection(("127.0.0.1", gmetad.query_port), 30) for _ in range(300)]
    assert gmetad.value("big%20one/h1499/m29") == "29"
    assert len(gmetad.grid("GET /*/*/m3 HTTP/1.1").findall(".//METRIC")) == 1500
    assert mute[0].recv(1) == b"" and "dropping the idlest" in gmetad.daemon.log
    for client in deaf, *mute:
        client.close()


def test_no_datagram_is_dropped_during_a_dump(start):
    gmetad = start(f'data_source "c" 60 {big_cluster(1500).endpoint}', 'listen "d" 127.0.0.1:8656',
                   "write_rrds off")
    wait_for(lambda: "m1" in gmetad.sums("big one"), "the cluster")
    host, sent = Spoof("10.0.0.1", "h"), 0
    send(8656, host.describe(Metric("m")))
    with socket.create_connection(("127.0.0.1", gmetad.xml_port), 30) as reader:
        while reader.recv(1 << 16):
            sent += 1
            send(8656, host.value("m", str(sent)))
            wait_for(lambda: gmetad.figure("datagrams_total") == sent + 1, "the datagram")
    assert sent > 50 and gmetad.value("d/h/m") == str(sent)


def test_a_silent_client_meets_a_deadline(start):
    gmetad = start('listen "c" 127.0.0.1:8656')
    assert exchange(gmetad.query_port, b"/never ended") == b""


def test_the_dump_is_valid(start):
    gmetad = start(f'data_source "c" {big_cluster(50).endpoint}', "write_rrds off")
    wait_for(lambda: "m1" in gmetad.sums(), "the cluster")
    dump = exchange(gmetad.xml_port)
    assert dump.count(b"<METRIC ") == 50 * 30
    for reply in dump, gmetad.ask("/?filter=summary"):
        checked = subprocess.run(["xmllint", "--noout", "--valid", "-"], input=reply,
                                 capture_output=True)
        assert checked.returncode == 0, checked.stderr[:1000]


def test_request_lines(start):
    gmetad = start('listen "c" 127.0.0.1:8656', 'gridname "g"')
    request = b"GET /c HTTP/1.1\r\nHost: here\r\n\r\n"
    assert b"Access-Control-Allow-Origin: *\r\n" in exchange(gmetad.query_port, request)
    assert b'<CLUSTER NAME="c"' in gmetad.ask("/c\r")
    wrapped = gmetad.ask("/status?callback=show").partition(b"\r\n\r\n")[2].strip()
    assert json.loads(wrapped.removeprefix(b"show(").removesuffix(b")"))["gridname"] == "g"
    for line in "/status?callback=alert(1)", "GET /%zz HTTP/1.0", "GET /%00 HTTP/1.0", "POST /":
        assert gmetad.ask(line) == b""
    assert exchange(gmetad.query_port, b"/" * 4096) == b""
