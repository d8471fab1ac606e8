"""Polling: deadlines, fail-over, names, and sources that misbehave."""
import gzip
import socket
import time

from harness.gmetad import PORTS, Gmetad, Source, cluster_xml, host_xml, metric_xml, rows
from harness.waiting import wait_for


def steady(name, value=1, host="h"):
    return lambda _: cluster_xml(name, int(time.time()), [host_xml(host, metric_xml("m", value))])


def test_bad_sources_cost_only_themselves(start):
    whole = cluster_xml("cut", int(time.time()), [host_xml(name, metric_xml("m", 1))
                                                  for name in ("first", "second")])
    documents = {"cut": whole[:whole.index(b"second")], "ill-formed": b"<GANGLIA_XML><A></B>",
                 "foreign": b"<html></html>", "empty": b"", "bad gzip": b"\x1f\x8bnonsense" * 9,
                 "entity": b'<!DOCTYPE a [<!ENTITY e "x">]><GANGLIA_XML/>'}
    lines = [f'data_source "{label}" 1 {Source(lambda _, text=text: text).endpoint}'
             for label, text in documents.items()]
    good = Source(lambda n: gzip.compress(steady("good", n)(n)))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        gmetad = start(*lines, f'data_source "mute" 1 127.0.0.1:{mute.getsockname()[1]}',
                       f'data_source "closed" 1 127.0.0.1:{next(PORTS)}',
                       'data_source "nameless" 1 no-such-host.invalid',
                       f'data_source "good" 1 {good.endpoint}')
        for label in *documents, "closed", "nameless", "mute":
            wait_for(lambda: gmetad.problem(f'data_source "{label}"'), label)
    assert gmetad.problem('"cut"').endswith("its XML is cut off")
    wait_for(lambda: int(gmetad.value("good/h/m") or 0) > 3, "the good source to go on")
    gmetad.flush()
    assert (gmetad.rrds / "cut/first/m.rrd").exists()
    assert [gmetad.daemon.log.count(f'"{label}"') for label in documents] == [1] * len(documents)


def test_fail_over_and_sources_with_one_label(start):
    first, second = Source(steady("c", 1)), Source(steady("c", 2))
    gmetad = start(f'data_source "same" 1 127.0.0.1:{next(PORTS)}, {first.endpoint},'
                   f'0.0.0.0:{second.port}',
                   f'data_source "same" 1 {Source(steady("other")).endpoint}')
    wait_for(lambda: gmetad.value("c/h/m") == "1" and gmetad.value("other/h/m") == "1", "both")
    assert second.polls == 0
    first.close()
    wait_for(lambda: gmetad.value("c/h/m") == "2", "the next host")
    assert gmetad.status()["problems"] == []


def test_a_host_that_knows_of_no_hosts_gives_way_to_the_next(start, past):
    empty = Source(lambda n: cluster_xml("c", past + n, []))
    gmetad = start(f'data_source "c" 1 {empty.endpoint} {Source(steady("c", 2)).endpoint}',
                   f'data_source "alone" 1 {Source(lambda n: cluster_xml("d", past, [])).endpoint}')
    wait_for(lambda: gmetad.value("c/h/m") == "2" and "hosts" in gmetad.sums("d"), "both")
    assert empty.polls == 1 and gmetad.status()["problems"] == []


def test_a_source_over_ipv6(start):
    below = start(f'data_source "c" 1 {Source(steady("c", 7)).endpoint}', "xml_listen ::")
    above = start(f'data_source "below" 1 [::1]:{below.xml_port}', "scalable off")
    wait_for(lambda: above.value("c/h/m") == "7", "the value")


def test_a_name_is_looked_up_at_each_poll(network, local, tmp_path):
    port = next(PORTS)
    for number in 1, 2:
        Source(steady("c", number), f"127.0.0.{number}", port)
    gmetad = Gmetad(local, tmp_path / "gmetad", f'data_source "c" 1 wanderer:{port}')
    wait_for(lambda: gmetad.problem("wanderer"), "the unknown name")
    for number in 1, 2:
        network.hosts_file.write_text(f"127.0.0.{number} wanderer\n")
        wait_for(lambda: gmetad.value("c/h/m") == str(number), f"address {number}")
    assert gmetad.status()["problems"] == []


def test_a_silent_name_server_holds_up_no_other_source_and_no_exit(network, tmp_path):
    head = network.add("head")
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    head.run("mount", "--bind", tmp_path / "resolv.conf", "/etc/resolv.conf")
    with head.inside():
        name_server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        source = Source(steady("c"))
    with name_server:
        name_server.bind(("127.0.0.1", 53))
        gmetad = Gmetad(head, tmp_path / "gmetad", "all_trusted on",
                        f'data_source "c" 1 unanswered.example {source.endpoint}')
        wait_for(lambda: gmetad.value("c/h/m") == "1", "the next host")
        assert b"unanswered" in name_server.recv(512, socket.MSG_DONTWAIT)
        assert gmetad.daemon.stop() == 0


def test_odd_numbers(start, past):
    values = {"a": ("NaN", "float"), "b": ("Infinity", "float"), "c": ("abc", "float"),
              "d": ("1.0E10", "int32"), "e": ("1.5", "int32"), "f": ("70000", "uint16")}
    source = Source(lambda n: cluster_xml("c", past + n, [
        host_xml(name, metric_xml("m", *value), metric_xml("private_m", 1),
                 metric_xml("guest.vcpu_num", 1))
        for name, value in values.items()]))
    gmetad = start(f'data_source "c" 1 {source.endpoint}', "unsummarized_metrics private",
                   "unsummarized_sflow_vm_metrics on")
    wait_for(lambda: gmetad.sums("c") == {"hosts": (6, 0), "m": (1e10 + 70001.5, 3)}, "the sums")
    gmetad.flush()
    stored = {name: rows(gmetad.rrds / f"c/{name}/m.rrd", past, past + 1) for name in values}
    assert stored == {"a": {}, "b": {}, "c": {}, "d": {past + 1: 1e10}, "e": {past + 1: 1.5},
                      "f": {past + 1: 70000}}


def test_a_host_stays_up_between_slow_polls(start):
    """Its heartbeat is far quicker than our step."""
    source = Source(lambda _: cluster_xml("c", int(time.time()), [
        host_xml("alive", age=3, tmax=1), host_xml("dead", age=4, tmax=1)]))
    gmetad = start(f'data_source "c" 60 {source.endpoint}')
    wait_for(lambda: (host := gmetad.grid("/c/alive").find(".//HOST[@NAME='alive']")) is not None
             and int(host.get("TN")) > 5, "the host to age")
    assert gmetad.sums("c") == {"hosts": (1, 1)}


def test_a_source_from_the_future_cannot_block_its_files(start):
    source = Source(lambda _: cluster_xml("c", int(time.time()) + 86400,
                                          [host_xml("h", metric_xml("m", 5))]))
    gmetad = start(f'data_source "c" 1 {source.endpoint}')
    wait_for(lambda: gmetad.problem("ahead") and gmetad.figure("samples_total"), "a sample")
    gmetad.flush()
    now = int(time.time())
    assert set(rows(gmetad.rrds / "c/h/m.rrd", now - 120, now).values()) == {5}


def test_the_sums_of_a_grid_count_once(start, past):
    """A summary lists the whole, and then its parts."""
    sums = '<HOSTS UP="4" DOWN="1"/><METRICS NAME="t" SUM="{}" NUM="4" SLOPE="positive"/>'
    source = Source(lambda n: f'<GANGLIA_XML><GRID NAME="g" LOCALTIME="{past + n}">'
                    f'{sums.format(8 * n)}<CLUSTER NAME="c">{sums.format(8 * n)}</CLUSTER>'
                    "</GRID></GANGLIA_XML>".encode())
    gmetad = start(f'data_source "g" 1 {source.endpoint}')
    source.wait_for_poll(3)
    assert gmetad.sums("g")["hosts"] == (4, 1)
    gmetad.flush()
    summary = gmetad.rrds / "g/__SummaryInfo__/t.rrd"
    assert rows(summary, past, past + 3) == {past + 2: 8, past + 3: 8}
    source.close()
    wait_for(lambda: gmetad.sums("g") == {"hosts": (0, 5)}, "the silent grid to count as down")
