"""Input up to a limit of docs/limits.md is taken, and input past it is not."""
import socket
import struct
import time
import zlib

import pytest

from harness.gmetad import PORTS, Source, cluster_xml, host_xml, metric_xml
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

LISTEN = 'listen "c" 1 127.0.0.1:8656'


def serve(body):
    return Source(lambda _: f"<GANGLIA_XML>{body}</GANGLIA_XML>".encode())


def repeated(element, count):
    return "".join(f'<{element} NAME="{number:06}"/>' for number in range(count))


@pytest.mark.parametrize("limit, lines, message", [
    (256, lambda n: 'data_source "c"' + " 127.0.0.1" * n, "over 256 hosts"),
    (86400, lambda n: f'data_source "c" {n} 127.0.0.1', "86400"),
    (255, lambda n: f'data_source {"c" * n} 127.0.0.1', "255 bytes"),
    (50, lambda n: LISTEN + "\nRRAs" + " RRA:AVERAGE:0.5:1:10" * n, "over 50"),
    (16 << 20, lambda n: (LISTEN + "\n#").ljust(n), "over the limit"),
])
def test_configuration(check, limit, lines, message):
    assert check(lines(limit)).returncode == 0
    refused = check(lines(limit + 1))
    assert refused.returncode == 1 and message in refused.stderr


def test_includes(check, tmp_path):
    for depth in range(8):
        (tmp_path / f"{depth}").write_text(f"Include {depth + 1}")
    (tmp_path / "8").write_text(LISTEN)
    assert check("Include 1").returncode == 0
    assert "too many Includes" in check("Include 0").stderr

    (tmp_path / "empty").touch()
    assert check(LISTEN + "\nInclude empty" * 9999).returncode == 0
    assert "too many Includes" in check(LISTEN + "\nInclude empty" * 10000).stderr


@pytest.mark.parametrize("body, figure, kept, left_out", [
    (lambda: repeated("CLUSTER", 4097), "hosts", 0, 'cluster "004096": the cap'),
    (lambda: f'<CLUSTER>{repeated("HOST", 131073)}</CLUSTER>', "hosts", 131072,
     'host "131072": the cap'),
    (lambda: f'<CLUSTER><HOST NAME="h">{repeated("METRIC", 32769)}</HOST></CLUSTER>', "series",
     32768, 'metric "032768": the cap'),
    (lambda: f'<CLUSTER>{host_xml("h" * 256)}{host_xml("h" * 255)}</CLUSTER>', "hosts", 1,
     "too long"),
    (lambda: "<CLUSTER>" + host_xml("h", *(metric_xml(size, 1, units="u" * size)
                                           for size in (4097, 4096))) + "</CLUSTER>",
     "series", 1, 'metric "4097": a name or text is too long'),
])
def test_the_live_state(start, body, figure, kept, left_out):
    gmetad = start(f'data_source "c" 60 {serve(body()).endpoint}', "write_rrds off")
    wait_for(lambda: gmetad.problem(left_out), left_out)
    assert gmetad.figure(figure) == kept


def connect(path):
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(30)
    link.connect(str(path))
    return link


def is_served(link, followed=0):
    """Follows so many metrics, and asks for a flush."""
    names = struct.pack(">I", followed) + b"\0\0\0\2m\0" * followed
    try:
        link.sendall(struct.pack(">IH", len(names), 1) + names + struct.pack(">IH", 0, 4))
        return link.recv(99) != b""
    except ConnectionError:
        return False


def test_the_stream(start, tmp_path):
    start(LISTEN, f'stream_socket "{tmp_path}/stream"', "write_rrds off")
    links = [connect(tmp_path / "stream") for _ in range(65)]
    assert [is_served(link) for link in links] == [True] * 64 + [False]
    assert is_served(links[0], 4096) and not is_served(links[1], 4097)
    for link in links:
        link.close()


def test_the_queue_for_carbon(start):
    """Each line takes 64 KiB."""
    source = Source(lambda _: cluster_xml("c", int(time.time()), [
        host_xml("h", *(metric_xml(number, 1) for number in range(1100)))]))
    gmetad = start(f'data_source "c" 60 {source.endpoint}', "write_rrds off",
                   f"carbon_server 127.0.0.1:{next(PORTS)}", "graphite_prefix " + "p" * 65536)
    wait_for(lambda: gmetad.figure("samples_total") == 1100, "the samples")
    assert gmetad.figure("carbon_lines_total") == 1024
    assert gmetad.figure("carbon_dropped_total") == 76


@pytest.mark.slow
def test_sources_and_commands_that_never_end(start):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        gmetad = start(LISTEN, f'data_source "slow" 1 127.0.0.1:{listener.getsockname()[1]}',
                       'alert "hangs" "m > 0" "sleep 100"', "write_rrds off")
        host = Spoof("10.0.0.1", "h")
        send(8656, host.describe(Metric("m")), host.value("m", 1))
        with listener.accept()[0] as connection:
            connection.sendall(b"<GANGLIA_XML>")
            wait_for(lambda: gmetad.problem("takes over 120 s") or not connection.send(b" "),
                     "the poll's deadline", 180)
    assert 'alert "hangs" was killed after 60 s' in gmetad.daemon.log


@pytest.mark.slow
def test_a_document_of_4_gib(start):
    packer, piece = zlib.compressobj(1, wbits=31), b"<A/>".ljust(1 << 16) * 16
    document = packer.compress(b"<GANGLIA_XML>") + b"".join(
        packer.compress(piece) for _ in range(4097)) + packer.flush()
    gmetad = start(f'data_source "c" 600 {Source(lambda _: document).endpoint}')
    wait_for(lambda: gmetad.problem("limit of 4 GiB"), "the refusal", 600)
