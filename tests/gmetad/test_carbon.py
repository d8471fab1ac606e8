"""The export to Graphite."""
import socket

import pytest

from harness.gmetad import PORTS, Source, cluster_xml, host_xml, metric_xml
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for


def source_line(past):
    source = Source(lambda n: cluster_xml("my cluster", past + n, [
        host_xml("Node.example", metric_xml("load_one", "1.50"), metric_xml("os", "x", "string"))]))
    return f'data_source "label" 1 {source.endpoint}'


def test_lines_are_those_of_stock(start, past):
    settings = [[], ['graphite_prefix "site"', "case_sensitive_hostnames 0"],
                ['graphite_prefix "site"', 'graphite_path "%h.by.%s.%m"']]
    for lines in settings:
        received = []
        for is_stock in True, False:
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as carbon:
                carbon.bind(("127.0.0.1", 0))
                carbon.settimeout(30)
                gmetad = start(source_line(past), "carbon_server 127.0.0.1", "carbon_protocol udp",
                               f"carbon_port {carbon.getsockname()[1]}", *lines, stock=is_stock)
                received.append(carbon.recv(2000).splitlines()[0])
                gmetad.daemon.stop()
        assert received[0] == received[1] and received[1].endswith(b" 1.50 %d" % (past + 1))


def test_lines_wait_while_carbon_is_away(start, past):
    port = next(PORTS)
    source = Source(lambda n: cluster_xml("c", past + n, [
        host_xml("h", metric_xml("evil 1 1&#10;line", n), metric_xml("unknown", "NaN"))]))
    gmetad = start(f'data_source "c" 1 {source.endpoint}', f"carbon_server 127.0.0.1:{port}")
    wait_for(lambda: gmetad.problem("carbon") and gmetad.figure("carbon_lines_total"), "lines")
    with socket.create_server(("127.0.0.1", port)) as carbon:
        carbon.settimeout(30)
        with carbon.accept()[0] as connection, connection.makefile() as lines:
            assert [next(lines) for _ in range(3)] == [f"c.h.evil_1_1_line {n} {past + n}\n"
                                                       for n in (1, 2, 3)]
            wait_for(lambda: not gmetad.problem("carbon_server"), "the problem to end")


def test_a_name_that_is_not_utf8_makes_a_line_that_is(start):
    with socket.create_server(("127.0.0.1", 0)) as carbon:
        start('listen "c" 1 127.0.0.1:8656', f"carbon_server 127.0.0.1:{carbon.getsockname()[1]}")
        host = Spoof("10.0.0.1", "h")
        send(8656, host.describe(Metric(b"K\xe4lte")), host.value(b"K\xe4lte", 4))
        carbon.settimeout(30)
        with carbon.accept()[0] as connection, connection.makefile(encoding="utf-8") as lines:
            assert next(lines).startswith("c.h.K\ufffdlte 4.0")


@pytest.mark.parametrize("protocol", ["tcp", "udp"])
def test_with_nothing_listening_it_never_says_that_carbon_is_back(start, past, protocol):
    gmetad = start(source_line(past), f"carbon_server 127.0.0.1:{next(PORTS)}",
                   f"carbon_protocol {protocol}")
    wait_for(lambda: gmetad.problem("refused") and gmetad.figure("carbon_lines_total") > 5,
             "several tries")
    assert "takes samples again" not in gmetad.daemon.log
