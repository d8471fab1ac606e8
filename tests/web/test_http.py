"""The server itself: headers, prefixes, events, and clients that are slow or many."""
import gzip
import shutil
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest

from clients import allow_many, ask, read_until, send_request, status_of
from harness.cluster import HTTP_PORT
from harness.dashboard import api, fetch
from harness.gmetad import Source, cluster_xml, host_xml, metric_xml
from harness.paths import BIN, SOURCE
from harness.spoof import Metric
from harness.waiting import wait_for
from manual import blocks
from scene import LOAD


def test_it_is_read_only_and_serves_only_its_own_files(monitor):
    monitor.start_gmetad(*blocks("dashboard", "apache"))
    for method in "POST", "PUT", "DELETE":
        response = fetch("/api/v1/hosts", method)
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")
    for path in "/../gmetad.conf", "/%2e%2e/%2e%2e/etc/passwd", "/style", "/api/v2/hosts":
        assert fetch(path).status == 404
    assert fetch("/healthz").json == {"status": "ok", "problems": []}
    assert fetch("/healthz", "HEAD")[::2] == (200, b"")


def test_every_answer_has_the_strict_policy(monitor):
    monitor.start()
    for path in "/", "/index.php", "/icon.svg", "/api/v1/hosts", "/metrics", "/<script>":
        headers = fetch(path).headers
        assert headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_assets_are_compressed_and_cached(monitor):
    monitor.start()
    source = (SOURCE / "web/site/main.js").read_bytes()
    packed = fetch("/main.js", headers={"Accept-Encoding": "br, gzip"})
    assert gzip.decompress(packed.body) == source
    assert fetch("/main.js", headers={"Accept-Encoding": "gzip;q=0"}).body == source
    assert fetch("/main.js", headers={"If-None-Match": packed.headers["ETag"]}).status == 304


def test_on_loopback_foreign_host_headers_are_refused(monitor):
    monitor.start("http_host_names monitor.example")
    for host in "localhost:8650", "127.0.0.1", "[::1]:8650", "Monitor.Example:443":
        assert fetch("/", headers={"Host": host}).status == 200
    for host in "other.example", "localhost.other.example", "127.0.0.1.other.example", "":
        response = fetch("/api/v1/hosts", headers={"Host": host})
        assert response.status == 403 and "http_host_names" in response.json["error"]


def test_a_prefix_may_be_there_or_taken_off(monitor):
    monitor.start("http_prefix /tools/monitor/")
    assert fetch("/tools/monitor/api/v1/hosts").json == fetch("/api/v1/hosts").json == []
    assert fetch("/tools/monitorapi/v1/hosts").status == 404
    moved = fetch("/tools/monitor", c="a\r\nSet-Cookie: b")
    target = urlsplit(urljoin("/outer/tools/monitor", moved.headers["Location"]))
    assert (moved.status, target.path) == (302, "/outer/tools/monitor/")
    assert parse_qs(target.query) == {"c": ["a\r\nSet-Cookie: b"]}
    assert "Set-Cookie" not in moved.headers


def test_a_taken_port_is_named(monitor):
    monitor.start().gmetad.stop()
    with socket.create_server(("127.0.0.1", HTTP_PORT)):
        result = monitor.host.run(BIN / "gmetad", "--foreground", "-c",
                                  monitor.folder / "gmetad.conf", check=False)
    assert result.returncode != 0 and str(HTTP_PORT) in result.stderr


def test_events_tell_of_changes_and_end_with_gmetad(monitor):
    monitor.start()
    with ask("/api/v1/events") as viewer:
        assert b"text/event-stream" in read_until(viewer, b"event: ")
        read_until(viewer, b"event: heartbeat")
        monitor.report("n1", {LOAD: 3})
        read_until(viewer, b"event: change")
        # The host's first datagram may have had an event of its own.
        while fetch("/api/v1/value", host="n1", metric="load_one").json.get("value") != 3:
            read_until(viewer, b"event: change")
        assert monitor.gmetad.stop() == 0


def test_a_connection_past_the_cap_waits(monitor):
    allow_many()
    monitor.start()
    with ExitStack() as stack:
        clients = [stack.enter_context(ask("/healthz")) for _ in range(2049)]
        assert set(map(status_of, clients[:-1])) == {200}
        clients[-1].settimeout(0.2)
        with pytest.raises(TimeoutError):
            clients[-1].recv(1)
        clients[-1].settimeout(60)
        clients[0].close()
        assert status_of(clients[-1]) == 200
        # It did not have to wait for the others to time out.
        send_request(clients[1], "/none")
        read_until(clients[1], b" 404 ")


def test_viewers_are_capped_and_their_places_come_back(monitor):
    allow_many()
    monitor.start()

    def is_admitted(stack):
        return status_of(stack.enter_context(ask("/api/v1/events"))) == 200

    with ExitStack() as stack:
        assert all(is_admitted(stack) for _ in range(1000))
        assert not is_admitted(stack)
        assert api("hosts") == []
    with ExitStack() as stack:
        wait_for(lambda: is_admitted(stack), "a place for a viewer")


def test_stalled_clients_and_heavy_queries_hold_nothing_up(monitor):
    monitor.start()
    for number in range(10):
        monitor.report(f"n{number}", {Metric(f"m{place}"): place for place in range(10)})
    monitor.wait_for_hosts(10)
    heavy = "/api/v1/history?metric_regex=.&points=10000&range={}"
    with ExitStack() as stack:
        for number in range(3):
            read_until(stack.enter_context(ask(heavy.format(10000 + number), 1024)), b"HTTP")
            stack.enter_context(socket.create_connection(("127.0.0.1", HTTP_PORT))).send(b"GET /")
        monitor.report("late", {LOAD: 1})
        monitor.wait_for_hosts(11)
        for number in range(10):
            stack.enter_context(ask(heavy.format(20000 + number), 1024))
        assert monitor.gmetad.stop() == 0


def test_in_a_crowd_each_gets_the_answer_to_its_own_question(monitor):
    monitor.start().report("n1", {LOAD: 1})
    monitor.wait_for_hosts(1)
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda number: fetch(
            "/api/v1/history", host="n1", metric="load_one", range=60 + number % 70), range(300)))
    for number, answer in enumerate(answers):
        assert answer.json["end"] - answer.json["start"] == 60 + number % 70


def test_a_painter_that_is_missing_or_dies_fails_only_its_graph(monitor):
    programs = monitor.host.folder / "bin"
    programs.mkdir()
    shutil.copy(BIN / "gmetad", programs)
    monitor.programs = programs
    monitor.start()
    painter = monitor.host.folder / "libexec/vagus/vagus-painter"
    assert f"cannot run {painter}" in fetch("/graph.php", g="load_report").json["error"]

    painter.parent.mkdir(parents=True)
    painter.write_text("#!/bin/sh\nkill -KILL $$\n")
    painter.chmod(0o755)
    failure = fetch("/graph.php", g="load_report")
    assert failure.status == 500 and "SIGKILL" in failure.json["error"]
    assert fetch("/healthz").status == 200


def test_nagios_finds_a_gmond_that_is_stuck(monitor):
    def document(_):
        return cluster_xml("polled", int(time.time()), [
            host_xml(name, metric_xml("load_one", 1, age=age))
            for name, age in [("fine", 5), ("stuck", 200), ("spare", 200)]])

    with closing(Source(document)) as source:
        monitor.start(f'data_source "polled" 1 {source.endpoint}').wait_for_hosts(3)
        assert fetch("/nagios/check_for_stuck_gmonds.php", ignore_host_reg="^sp").body == \
            b"CRITICAL|Restart req'd on stuck gmonds => stuck"


def test_the_cpu_report_of_a_lower_grid_says_that_its_hosts_count_alike(monitor):
    def document(_):
        return (f'<GANGLIA_XML><GRID NAME="lower" LOCALTIME="{int(time.time())}">'
                '<HOSTS UP="4" DOWN="0"/><METRICS NAME="cpu_user" SUM="100" NUM="4" TYPE="double" '
                'UNITS="%" SLOPE="both"/></GRID></GANGLIA_XML>').encode()

    with closing(Source(document)) as source:
        monitor.start(f'data_source "lower" 1 {source.endpoint}')
        wait_for(lambda: api("grid")["hosts_up"], "the lower grid")
        wait_for(lambda: all("unweighted_until" in api("history", report="cpu", range=60, **place)
                             for place in ({}, {"cluster": "lower"})), "its history")


def test_a_forgotten_host_keeps_its_history_and_a_reload_brings_views(monitor):
    monitor.start().report("n1", {Metric("watts"): 7})
    query = {"host_regex": "n1", "metric": "watts", "range": 60}
    wait_for(lambda: 7 in api("history", cluster="vagus", metric="watts", range=60)
             ["series"][0]["values"], "a sample")
    monitor.vagus("flush")
    monitor.vagus("forget", "n1")
    monitor.wait_for_hosts(0)

    (monitor.folder / "view_wall.json").write_text('{"view_name": "wall"}')
    with open(monitor.folder / "gmetad.conf", "a") as config:
        config.write(f'http_views "{monitor.folder}"\n')
    monitor.gmetad.send(signal.SIGHUP)
    wait_for(lambda: "its settings again" in monitor.gmetad.log, "the reload")
    wait_for(lambda: api("views")["views"], "the view")
    assert 7 in api("history", **query)["series"][0]["values"]
