"""The limits of HTTP in docs/limits.md; test_http.py has those on connections."""
import json
import signal
import socket
import time
from contextlib import ExitStack

import pytest

from chromium import assert_passes, start_browser
from clients import ask, read_until, send_request, status_of
from harness.cluster import HTTP_PORT
from harness.dashboard import api, fetch
from harness.spoof import Metric
from harness.waiting import wait_for
from openapi import checked
from scene import LOAD

HISTORY = {"host": "n1", "metric": "m0"}
HEAVY = "/api/v1/history?host=n1&metric_regex=.&points=10000"
LONG_NAME = "x" * 200


def report_many(monitor, host, names):
    """In batches that a socket's buffer holds."""
    for at in range(0, len(names), 100):
        batch = names[at:at + 100]
        monitor.report(host, {Metric(name): 1 for name in batch})
        wait_for(lambda: fetch("/api/v1/value", host=host, metric=batch[-1]).status == 200, host)


@pytest.fixture(scope="module")
def served(lasting_monitor):
    mute = lasting_monitor.host.folder / "mute.sock"
    views = lasting_monitor.host.folder / "views"
    views.mkdir()
    (views / "view_all.json").write_text(json.dumps({"view_name": "all", "items": [
        {"aggregate_graph": True, "host_regex": "^a$", "metric_regex": "."}]}))
    with socket.socket(socket.AF_UNIX) as dispatcher:
        dispatcher.bind(str(mute))
        dispatcher.listen(1000)
        lasting_monitor.start("write_rrds off", f'dispatcher_socket "{mute}"',
                              'alert "any" "alarm > 0"', f'http_views "{views}"')
        report_many(lasting_monitor, "n1", [f"m{number}" for number in range(101)])
        report_many(lasting_monitor, "long", [f"{LONG_NAME}{number}" for number in range(100)])
        yield lasting_monitor


@pytest.fixture(scope="module")
def crowded(served):
    for host in "abcd":
        report_many(served, host, [f"net_latency_to_{peer}_{LONG_NAME}" for peer in range(25001)])
    return served


def ask_at_once(monitor, stack, paths):
    monitor.gmetad.send(signal.SIGSTOP)
    clients = [stack.enter_context(ask(path)) for path in paths]
    monitor.gmetad.send(signal.SIGCONT)
    return clients


@pytest.mark.parametrize("path, query, name, most, too_much", [
    ("/api/v1/history", HISTORY, "range", "3660days", "3661days"),
    ("/api/v1/history", HISTORY, "start", "-3660days", 1),
    ("/api/v1/history", HISTORY, "points", 10000, 10001),
    ("/api/v1/history", {"host": "n1"}, "metric", 100 * ["m0"], 101 * ["m0"]),
    ("/api/v1/values", {}, "metric", 8 * ["m0"], 9 * ["m0"]),
    ("/api/v1/hosts", {}, "host_regex", 8 * ["n"], 9 * ["n"]),
    ("/api/v1/hosts", {}, "host_regex", 1024 * "n", 1025 * "n"),
    ("/api/v1/search", {"q": "m"}, "limit", 1000, 1001),
    ("/graph.php", {"h": "n1", "m": "m0"}, "width", 2000, 2001),
])
def test_a_parameter(served, path, query, name, most, too_much):
    assert fetch(path, **query, **{name: most}).status == 200
    refusal = fetch(path, **query, **{name: too_much})
    assert (refusal.status, refusal.json["error"].split(":")[0]) == (400, name)


@pytest.mark.parametrize("route, query", [
    ("jobs", {"limit": 1001}), ("job", {"job": 1, "attempts": 20001}),
    ("attempts", {"node": "n1", "limit": 20001})])
def test_lists_of_work(served, route, query):
    refusal = fetch(f"/api/v1/{route}", **query)
    assert (refusal.status, refusal.json["error"].split(":")[0]) == (400, list(query)[-1])


def test_curves(served):
    answer = api("history", host="n1", metric_regex=".", points=1)
    assert (len(answer["series"]), answer["matched"]) == (100, 101)


def test_a_pattern_that_is_cheap_at_each_place_but_dear_in_all(served):
    refusal = fetch("/api/v1/history", host="long", metric_regex=r"x.{0,30}.{0,30}[yz]")
    assert (refusal.status, refusal.json["error"].split(":")[0]) == (400, "metric_regex")
    names = "|".join(f"m{number}$" for number in range(50, 150))
    assert api("history", host="n1", metric_regex=names, points=1)["matched"] == 51


def test_the_size_of_a_request(served):
    with ask("/healthz?" + "a" * 30000) as client:
        assert status_of(client) == 200
    with ask("/healthz?" + "a" * 33000) as client:
        assert status_of(client) == 414


def test_a_question_past_those_under_way_waits(served):
    """Each takes the 3 s that the dispatcher has to answer."""
    began = time.monotonic()
    with ExitStack() as stack:
        clients = [stack.enter_context(ask(f"/api/v1/job?job={job}")) for job in range(257)]
        answers = [read_until(client, b"}") for client in clients]
    assert all(b"the dispatcher does not answer" in answer for answer in answers)
    assert time.monotonic() - began > 5.5, "all were under way at once"


def test_the_four_charts_of_a_hundred_pages_at_once(served):
    with ExitStack() as stack:
        clients = [stack.enter_context(ask("/healthz")) for _ in range(400)]
        for client in clients:
            read_until(client, b"}\n")
        served.gmetad.send(signal.SIGSTOP)
        for number, client in enumerate(clients):
            send_request(client, f"/api/v1/history?host=n1&report=cpu&range={900 + number}")
        served.gmetad.send(signal.SIGCONT)
        assert set(map(status_of, clients)) == {200}


def test_large_answers_under_way(served):
    with ExitStack() as stack:
        clients = ask_at_once(served, stack, [f"{HEAVY}&range={10000 + turn}" for turn in range(6)])
        assert sorted(map(status_of, clients)) == 4 * [200] + 2 * [503]


@pytest.mark.slow
def test_a_silent_connection_is_closed(served):
    with socket.create_connection(("127.0.0.1", HTTP_PORT), timeout=60) as client:
        assert client.recv(1) == b""


@pytest.mark.slow
def test_answers_that_nobody_reads(crowded):
    with ExitStack() as stack:
        clients = (stack.enter_context(ask(f"/metrics?host_regex=.|{turn}", 1024))
                   for turn in range(100))
        assert any(status_of(client) == 503 for client in clients)
        assert fetch("/healthz").status == fetch("/api/v1/grid").status == 200
    wait_for(lambda: fetch("/metrics").status == 200, "room for answers")


@pytest.mark.slow
def test_long_lists(crowded):
    pages = [api("metrics", cluster="vagus", offset=offset) for offset in (0, 10000, 20000)]
    assert [len(page) for page in pages] == [10000, 10000, 25001 + 201 - 20000]
    assert len({metric["name"] for page in pages for metric in page}) == 25001 + 201
    assert checked("history", host_regex="^a$", metric_regex=".")["uncounted"]
    assert len(api("network", host_regex="[abc]")) == 75003
    assert fetch("/api/v1/network").status == 400
    for number in range(1001):
        crowded.report(f"alarmed{number}", {LOAD: 1, Metric("alarm"): 1})
        if number % 25 == 0:
            wait_for(lambda: fetch("/api/v1/host", host=f"alarmed{number}").status == 200, "hosts")
    wait_for(lambda: api("grid")["alerts"] == 1001, "the alerts")
    assert [len(api("alerts", offset=offset)) for offset in (0, 1000)] == [1000, 1]
    assert_passes(start_browser(crowded, "crowded"))
