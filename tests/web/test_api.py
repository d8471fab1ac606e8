"""The JSON API of a gmetad without a dispatcher."""
import re

import pytest

from harness.dashboard import fetch
from harness.paths import SOURCE
from harness.waiting import wait_for
from openapi import DOCUMENT, checked, parameter_names
from scene import HISTORY, HISTORY_END, MARKUP, has_exact_cpu_shares

pytestmark = pytest.mark.usefixtures("grid")


def names(items):
    return [item["name"] for item in items]


def test_hosts_are_listed_and_selected():
    assert names(checked("hosts")) == ["far", MARKUP, "caf\ufffd", "gone", "n1", "n10", "n2"]
    assert names(checked("hosts", state="down")) == ["gone"]
    assert names(checked("hosts", cluster="R&D <b>")) == ["far"]
    assert names(checked("hosts", host_regex=["^N\\d$", "far"])) == ["far", "n1", "n2"]


def test_the_grid_has_its_clusters_and_their_sums():
    grid = checked("grid")
    assert (grid["alerts"], grid["dispatcher"]) == (1, False)
    assert {member["name"]: (member["hosts_up"], member["hosts_down"])
            for member in grid["members"]} == {"vagus": (5, 1), "R&D <b>": (1, 0)}
    for query, expected in [({}, (40, 5)), ({"cluster": "vagus"}, (32, 4))]:
        wait_for(lambda: [(item["sum"], item["hosts"]) for item in checked("summary", **query)
                          if item["metric"] == "cpu_num"] == [expected], "the sum of CPUs")


def test_a_host_has_its_metrics_with_titles_and_units():
    metrics = {metric["name"]: metric for metric in checked("host", host="n2")["metrics"]}
    assert metrics["cpu_temp"].items() >= {"value": 91, "units": "Celsius", "group": "sensors",
                                           "title": "CPU package", "stale": False}.items()
    assert metrics["os_name"]["value"] == "Linux"
    assert checked("value", host="gone", metric="load_one")["stale"]


def test_names_come_back_as_they_were_sent_and_can_be_asked_for():
    assert checked("value", host=MARKUP, metric=MARKUP)["title"] == MARKUP
    assert checked("value", host="caf\ufffd", metric="caf\ufffd")["value"] == 1
    assert checked("value", host=b"caf\xe9", metric="load_one")["value"] is None


def test_values_come_in_columns():
    table = checked("values", host_regex="^n|far", metric=["load_one", "net_bandwidth_to_n1"])
    assert table["hosts"] == ["far", "n1", "n10", "n2"]
    assert [table["clusters"][place] for place in table["cluster"]] == ["R&D <b>"] + 3 * ["vagus"]
    assert [column["values"] for column in table["metrics"]] == [[3, 1, 4, 9], 3 * [None] + [9e8]]


def test_alerts():
    [alert] = checked("alerts")
    assert (alert["name"], alert["host"], alert["value"]) == ("hot", "n2", 91)
    assert checked("alerts", host="n1") == checked("alerts", cluster="R&D <b>") == []


def test_catalog_and_search():
    assert names(checked("metrics")).count("load_one") == 1
    assert "motd" not in names(checked("metrics", cluster="R&D <b>"))
    assert checked("metrics", offset=3) == checked("metrics")[3:]
    found = checked("search", q="N1")
    assert names(found["hosts"]) == ["n1", "n10"] and "fan1" in names(found["metrics"])
    assert len(checked("search", q="n", limit=1)["hosts"]) == 1


def test_network_readings():
    assert {(link["from"], link["to"]): link["value"] for link in checked("network")
            if link["measure"] == "bandwidth"} == {
                ("n1", "n2"): 1e9, ("n1", "n10"): 2e8, ("n2", "n1"): 9e8}


def test_history_is_what_the_archive_holds_with_gaps_as_null():
    history = checked("history", host="n1", metric="load_one", **HISTORY)
    values = dict(zip(history["times"], history["series"][0]["values"], strict=True))
    assert history["step"] == 5
    assert [values[HISTORY_END - ago] for ago in (895, 600, 595, 300, 295, 0)] == [
        2, 2, None, None, 6, 6]


def test_history_of_many_hosts_is_on_common_steps():
    history = checked("history", host_regex="^n[12]$", metric="load_one", points=9, **HISTORY)
    assert [series["label"] for series in history["series"]] == ["n1", "n2"]
    assert history["series"][1]["values"][1:-1] == [3] * (len(history["times"]) - 2)
    assert len(history["times"]) <= 10


def test_reports_derive_used_memory_and_the_mean_of_percentages():
    def middle(**query):
        return {series["label"]: series["values"][90]
                for series in checked("history", **query, **HISTORY)["series"]}

    assert middle(host="n1", report="memory")["Used"] == 700
    assert middle(cluster="vagus", report="cpu")["User"] == 40


def test_the_mean_of_hosts_that_never_differed_has_no_caveat():
    wait_for(lambda: has_exact_cpu_shares(cluster="R&D <b>"), "a chart without the caveat")


def test_history_reaches_the_last_value_heard():
    wait_for(lambda: 4 in checked("history", host="n10", metric="load_one",
                                  range="1m")["series"][0]["values"], "a recent value")


@pytest.mark.parametrize("route, query, status, named", [
    ("hosts", {"state": "sideways"}, 400, "state"),
    ("hosts", {"host_regex": "("}, 400, "host_regex"),
    ("hosts", {"host_regex": r"^(.*)*(.*)*\d{5}"}, 400, "host_regex"),
    ("hosts", {"cluster": "../vagus"}, 404, "cluster"),
    ("hosts", {"clustre": "vagus"}, 400, "clustre"),
    ("host", {}, 400, "host"),
    ("host", {"host": "n3"}, 404, "host"),
    ("value", {"host": "n1", "metric": "nothing"}, 404, "metric"),
    ("search", {"q": "n", "limit": 0}, 400, "limit"),
    ("history", {}, 400, "metric"),
    ("history", {"report": "disk"}, 400, "report"),
    ("history", {"metric": "m", "start": "now", "end": "-1h"}, 400, "start"),
    ("history", {"metric": "m", "end": "nan"}, 400, "end"),
    ("history", {"metric": "m", "format": "xml"}, 400, "format"),
    ("job", {"job": "-1"}, 400, "job"),
])
def test_a_bad_parameter_is_named(route, query, status, named):
    response = fetch(f"/api/v1/{route}", **query)
    assert (response.status, response.json["error"].split(":")[0]) == (status, named)


def test_a_metric_name_is_no_path():
    history = checked("history", host="n2", metric="../n1/load_one", **HISTORY)
    assert set(history["series"][0]["values"]) == {None}


def test_without_a_dispatcher_jobs_say_so():
    response = fetch("/api/v1/jobs")
    assert response.status == 404 and "dispatcher_socket" in response.json["error"]


def test_the_openapi_file_has_every_route_and_parameter():
    routes = re.findall(r'\{"(/[^"]+)", serve_', (SOURCE / "web/api/routes.c").read_text())
    routes = {path for path in routes if not path.endswith(".php")}
    assert set(DOCUMENT["paths"]) == routes | {"/api/v1/events"}
    for path in routes - {"/healthz"}:
        taken = fetch(path, unknown=1).json["error"].split("this takes ")[1]
        assert set(taken.split()) - {"none"} == parameter_names(path), path
    assert fetch("/api/v1/openapi.yaml").body == (SOURCE / "docs/openapi.yaml").read_bytes()
