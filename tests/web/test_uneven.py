"""The API and ganglia-web's addresses, on the site of uneven.py."""
import csv
import io
import re
import struct
from datetime import datetime

import pytest
import yaml

from harness.dashboard import fetch
from harness.waiting import wait_for
from openapi import checked
from scene import HISTORY, HISTORY_END, has_exact_cpu_shares
from uneven import BIG, LAB_PORT, SMALL, VIEWS, YEAR_START, YEAR_STEP

pytestmark = pytest.mark.usefixtures("site")

PAST = {"cs": HISTORY["start"], "ce": HISTORY_END}
RACKS = {"aggregate": 1, "hreg[]": "^rack-", "mreg[]": "watts", **PAST}


def curves(**query):
    return {series["label"]: series["values"] for series in checked("history", **query)["series"]}


def last_values(**query):
    return {label: next((value for value in reversed(values) if value is not None), None)
            for label, values in curves(range=60, **query).items()}


def rows_of(response):
    assert response.status == 200, response.body
    return list(csv.reader(io.StringIO(response.body.decode())))


def picture(path="/graph.php", **query):
    response = fetch(path, **query)
    assert response.body.startswith(b"\x89PNG"), response.body
    return response.body


def height_of(png):
    return struct.unpack(">I", png[20:24])[0]


@pytest.mark.parametrize("cluster, share", [("vagus", 100 * 256 / 272),
                                            ("", (100 * 272 + 90 * 176) / 464)])
def test_cpu_use_is_a_share_of_all_cpus(cluster, share):
    [total] = [one for one in checked("summary", cluster=cluster) if one["metric"] == "cpu_user"]
    assert total["mean"] == pytest.approx(share)
    wait_for(lambda: last_values(cluster=cluster, report="cpu")["User"] == pytest.approx(share),
             "the chart")


def test_what_is_down_overloaded_or_stopped_after_a_restart():
    assert [host["name"] for host in checked("hosts", state="down")] == ["dead"]
    assert [(host["name"], host["load"], host["cpus"])
            for host in checked("hosts", state="overloaded")] == [("crowded", 160, 16)]
    inlet, served, release = checked("values", host_regex="^(crowded|node1)$",
                                     metric=["inlet", "served", "os_release"])["metrics"]
    assert (inlet["values"], inlet["stale"]) == ([None, 99], [1])
    assert served["rates"] == [None, pytest.approx(1000, rel=0.9)]
    assert release["texts"] == ["5.10", "6.1"]
    assert curves(host="node1", metric="inlet", range=2, points=1)["inlet"][-1] is None


def test_a_retired_host_has_its_history_in_every_form():
    assert set(curves(host="rack-1", metric="watts", **HISTORY)["watts"]) == {10}
    assert list(curves(host="rack-1", metric_regex=".", **HISTORY)) == ["watts"]
    assert "User" in curves(host="rack-1", report="cpu", **HISTORY)
    assert rows_of(fetch("/graph.php", h="rack-1", m="watts", csv=1, **PAST))[-1][1] == "10"
    picture(c="vagus", h="rack-1", m="watts", **PAST)
    [stored] = checked("archive", host="rack-1")
    assert [metric["name"] for metric in stored["metrics"]] == ["watts"]
    assert checked("archive", host="rack-21") == []
    assert checked("archive", cluster="old") == [{"cluster": "old", "name": "veteran"}]


def test_names_that_are_escaped_on_disk_come_back():
    assert set(curves(host_regex="/", metric_regex="^x", **HISTORY)["a/b " + "x" * 253]) == {10}


def test_a_past_stack_has_retired_hosts_and_metrics_and_a_present_one_has_not():
    assert list(curves(host_regex=".", metric="watts", **HISTORY)) == [
        SMALL[0], *(f"rack-{number}" for number in range(1, 21))]
    assert curves(host_regex=".", metric="watts", range=60) == {}


def test_a_live_host_is_not_found_again_on_the_disk(site):
    site.vagus("flush")
    assert list(curves(host_regex="^compute-001|lof", metric="load_one", range=60)) == [
        "compute-001 (lab)", "Ölof", "compute-001 (vagus)"]


def test_metrics_have_families_and_labels():
    value = checked("value", host="gpu-node10", metric="fs_used_boot")
    assert (value["family"], value["labels"]) == ("fs_used", {"mount": "/boot"})
    assert checked("value", host="node1", metric="link").items() >= {
        "family": "link", "labels": {}}.items()


def test_values_by_label():
    selections = checked("values", host_regex="node1$|node10", select=[
        'gpu_use{gpu="[23]"}', "sum(gpu_use)", 'max(fs_used{mount!="/boot"})', "max(inlet)",
        "inlet"])["selections"]
    assert [[(one["host"], one["labels"], one["value"], one["stale"]) for one in some["series"]]
            for some in selections] == [
        [(0, {"gpu": "2"}, 60, False), (0, {"gpu": "3"}, 85, False)], [(0, {}, 190, False)],
        [(0, {}, 40, False)], [(1, {}, None, False)], [(1, {}, 99, True)]]


@pytest.mark.parametrize("query, expected", [
    ({"host": "gpu-node10", "select": "fs_used"}, {"fs_used_boot": 70, "fs_used_root": 40}),
    ({"host": "gpu-node10", "select": ["sum(gpu_use)", "avg(gpu_use)", "count(gpu_use)"]},
     {"sum(gpu_use)": 190, "avg(gpu_use)": 47.5, "count(gpu_use)": 4}),
    ({"host_regex": "node1[01]?$", "select": 'max(gpu_temp{gpu!="3"})'},
     {"gpu-node10": 52, "gpu-node11": 52}),
    ({"cluster": "lab", "select": "sum(gpu_use)"}, {"sum(gpu_use)": 8 * 190})])
def test_history_by_label(query, expected):
    wait_for(lambda: last_values(**query) == expected, f"{expected}")


@pytest.mark.parametrize("path, query, status, named", [
    ("/api/v1/values", {"select": 'fs_used{mount="/'}, 400, "select"),
    ("/api/v1/values", {"select": "fs_used{mount}"}, 400, "select"),
    ("/api/v1/history", {"host": "gpu-node10", "select": "sum(fs_used{})"}, 400, "select"),
    ("/metrics", {"select": "fs_used{mount"}, 400, "select"),
    ("/api/v1/history", {"select": "max(gpu_temp)"}, 400, "select"),
    ("/api/v1/history", {"cluster": "none", "metric": "m"}, 404, "cluster"),
    ("/api/v1/history", {"report": "none_report"}, 404, "report"),
    ("/api/v1/history", {"report": "../views/power_report"}, 400, "report"),
    ("/api/v1/history", {"report": "template_report"}, 400, "report"),
    ("/api/v1/history", {"host_regex": "blade", "metric": "rpm", "format": "csv", "limit": 119},
     400, "120 curves match, and only 119 fit in this answer; ask for some hosts or metrics at a "
          "time"),
    ("/graph.php", {"h": "node1", "m": "none"}, 404, "m"),
    ("/graph.php", {"h": "node1", "m": "os_name"}, 404, "m"),
    ("/graph.php", {"c": "lab", "m": "none", "json": 1}, 404, "m"),
    ("/graph.php", {"vn": "racks", "item_id": "none"}, 404, "item_id"),
    ("/nagios/check_host_regex.php", {"hreg": "(", "checks": "a"}, 400, "hreg"),
    ("/nagios/check_multiple_metrics.php", {"host": "node1", "checks": ":" * 100}, 400, "checks")])
def test_a_refusal_names_its_cause(path, query, status, named):
    response = fetch(path, **query)
    assert (response.status, response.json["error"].split(":")[0]) == (status, named)


def test_over_100_curves_are_all_there_or_counted():
    query = {"host_regex": "blade", "metric": "rpm", **HISTORY}
    answer = checked("history", **query)
    assert (len(answer["series"]), answer["matched"]) == (100, 120)
    assert len(rows_of(fetch("/api/v1/history", **query, format="csv"))[0]) == 121
    assert len(fetch("/graph.php", **{"hreg[]": "blade", "m": "rpm", "json": 1}).json) == 120


def test_curves_that_do_not_fit_are_counted_once_be_they_live_or_archived(site):
    site.vagus("flush")
    query = {"cluster": "vagus", "host_regex": "blade|compute", "metric": ["rpm", "cpu_user"],
             "start": HISTORY["start"]}
    for limit in 3, 50:
        assert checked("history", **query, limit=limit)["matched"] == 120 + len(BIG + SMALL)


def test_a_cpu_report_says_until_when_hosts_count_alike():
    query = {"cluster": "vagus", "report": "cpu"}
    wait_for(lambda: checked("history", **query, **HISTORY).get("unweighted_until") == HISTORY_END,
             "the weighted summary")
    # The first sums after a start may be of equal hosts, and have no weights either.
    wait_for(lambda: has_exact_cpu_shares(cluster="vagus"), "a chart without the caveat")
    assert "unweighted_until" not in checked("history", cluster="vagus", report="load", **HISTORY)


def test_a_download_names_its_host_and_units():
    response = fetch("/api/v1/history", host=BIG[0], metric="cpu_user", format="sheet")
    assert rows_of(response)[0] == ["time", f"{BIG[0]} cpu_user (%)"]
    assert re.fullmatch(rf'attachment; filename="{BIG[0]}-cpu_user-\d{{8}}T\d{{4}}Z.csv"',
                        response.headers["Content-Disposition"])
    assert rows_of(fetch("/api/v1/history", host_regex="node1$", metric="served",
                         format="sheet"))[0] == ["time", "node1 served (bytes/sec)"]


def test_aggregates_have_a_true_title_shares_and_a_legend_to_hide():
    assert picture(**RACKS) == picture(**RACKS, title="watts on 20 hosts of vagus")
    assert checked("history", report="cpu")["title"] == "All clusters CPU"
    assert height_of(picture(**RACKS, glegend="hide")) < height_of(picture(**RACKS))
    shares = fetch("/graph.php", **RACKS, gtype="percent", json=1).json[0]["datapoints"]
    assert [shares[-1][0], shares[90][0]] == [5, pytest.approx(100 / 19)]
    assert height_of(picture("/stacked.php", c="vagus", m="watts", **PAST)) > 300


def test_all_periods_are_pictures_that_load():
    page = fetch("/ganglia/graph_all_periods.php", h="rack-1", m="watts", r="day", c="vagus",
                 vl='"><script>').body.decode()
    sources = re.findall(r'<img [^>]*src="(.*?)"', page.replace("&amp;", "&"))
    assert [re.findall(r"&r=(\w+)", source) for source in sources] == [
        [name] for name in ("hour", "2hr", "4hr", "day", "week", "month", "year")]
    picture(f"/{sources[0]}")
    assert b"<script>" not in fetch("/graph_all_periods.php", h="<script>").body + page.encode()


def test_search_puts_the_best_match_first_in_any_alphabet():
    found = checked("search", q="NODE1", limit=2)
    assert [host["name"] for host in found["hosts"]] == ["node1", "gpu-node10"]
    assert found["hosts_matched"] == 9
    assert [host["name"] for host in checked("search", q="öLOF")["hosts"]] == ["Ölof"]
    assert [metric["name"] for metric in checked("search", q="received")["metrics"]] == ["bytes_in"]


def test_saved_views_and_reports():
    saved = checked("views")
    assert [view["name"] for view in saved["views"]] == ["hpc--cpu--big", "racks"]
    assert [problem.split(" ")[0] for problem in saved["problems"]] == ["view_broken.json:2:"]
    [drawn] = checked("history", host="rack-1", report="power_report", **HISTORY)["series"]
    assert (drawn["label"], drawn["units"], drawn["values"][-1]) == ("Drawn", "kW", 0.01)
    assert list(curves(view="racks", item="pair", **HISTORY)) == ["Rack 1", "Rack 2"]
    picture(vn="racks", item_id="pair", **PAST)


def test_events_are_notes_and_notes_are_events(site):
    site.vagus("note", "new kernel")

    def notes(**query):
        listing = checked("annotations", kind="note", **query)
        return [note["text"] for note in listing["annotations"]]

    wait_for(lambda: notes(host="rack-1") == ["new kernel", "new PDU: left side"], "the note")
    assert notes(host="rack-10") == notes(limit=1) == notes(range=60) == ["new kernel"]
    assert [event["summary"] for event in fetch("/api/events.php", action="list").json] == [
        "new PDU", "new kernel"]


@pytest.mark.parametrize("day, after, hours", [("2025-03-09", "2025-03-10", 23),
                                               ("2025-07-01", "2025-07-02", 24),
                                               ("2025-11-02", "2025-11-03", 25)])
def test_a_day_on_which_the_clocks_change_has_each_row_once(day, after, hours):
    rows = rows_of(fetch("/graph.php", c="old", h="veteran", m="row", cs=day, ce=after, csv=1))[1:]
    assert len(rows) == 6 * hours
    assert [datetime.fromisoformat(at).timestamp() for at, _ in rows] == [
        YEAR_START + YEAR_STEP * int(number) for _, number in rows]


def test_a_year_across_both_changes_is_even_and_whole():
    year = checked("history", host="veteran", metric="row", start="2025-01-01", end="2026-01-01",
                   points=365 * 24)
    assert year["times"] == list(range(YEAR_START + 3600, YEAR_START + 365 * 86400 + 1, 3600))
    assert year["series"][0]["values"] == [6 * hour + 3.5 for hour in range(365 * 24)]


NO_HOST = " - Hostname info not available. Likely invalid hostname"


@pytest.mark.parametrize("script, query, answer", [
    ("metric", "host=NODE1&metric_name=link&operator=less&critical_value=99",
     "OK|link = 940.000000 Mb"),
    ("metric", "host=node1&metric_name=link&operator=more&critical_value=940",
     "CRITICAL|link = 940.000000 Mb"),
    ("metric", "host=node1&metric_name=os_name&operator=notequal&critical_value=Linux",
     "OK|os_name = Linux "),
    ("metric", "host=node1&metric_name=inlet&operator=equal&critical_value=99",
     "CRITICAL|inlet = 99.000000 Celsius (stale)"),
    ("metric", "host=node1&metric_name=no&operator=less&critical_value=1",
     "UNKNOWN|no - Invalid metric request for this host. Please check metric exists."),
    ("metric", "host=node&metric_name=link&operator=less&critical_value=1",
     "UNKNOWN|node" + NO_HOST),
    ("metric", "host=node1", "You need to supply host, metric_name, operator and critical_value"),
    ("multiple_metrics", "host=node-27&checks=load_one,more,200:cpu_num,less,2", "OK| Num OK: 2"),
    ("multiple_metrics", "host=node1&checks=link,less,1000:no,less,1:cpu_num,less,2",
     "CRITICAL| Num CRIT/UNK: 2 Num OK: 1 -- CRITICAL link = 940.000000 Mb, UNKNOWN no not found"),
    ("multiple_metrics_warn", "host=node1&checks=link,less,1000,less,100:cpu_num,less,2,less,1",
     "WARNING|System check - WARN: (1) OK: (1) --WARNING link = 940.000000 Mb"
     "--OK cpu_num = 16.000000 CPUs"),
    ("multiple_metrics_warn", "host=node1&checks=link,less,1000,less,999",
     "CRITICAL|System check - CRIT: (1) WARN: (0) OK: (0) --CRITICAL link = 940.000000 Mb ----"),
    ("multiple_metrics_warn", "host=node1&checks=link,more,940,more,999",
     "OK|System check - OK: (1) --OK link = 940.000000 Mb"),
    ("host_regex", "hreg=example&checks=cpu_num,totalless,200",
     'OK!# Services OK = 1 ; OK "example" Total of cpu_num = 256 CPUs'),
    ("host_regex", "hreg=^(node1|crowded)&checks=link,less,1",
     "CRITICAL!# Services OK = 1, CRIT/UNK = 1 ; UNKNOWN crowded link not found"),
    ("host_regex", "hreg=^(node1|crowded)&checks=link,less,1&ignore_unknowns=1",
     "OK!# Services OK = 1 ; OK node1 link = 940.000000 Mb"),
    ("metric_regex", "hreg=node10&checks=^fs_used,more,50",
     "CRITICAL|# Services OK = 1, CRIT/UNK = 1 ; CRITICAL gpu-node10 fs_used_boot = 70.000000 %"),
    ("value_same_everywhere", "hreg=^(node1|crowded)&checks=os_release,os_name",
     "CRITICAL| CRIT os_release differs values => 5.10 ( crowded ) 6.1 ( node1 ) "
     ", os_name same => 2 nodes"),
    ("for_stuck_gmonds", "", "OK|All gmonds reporting normally. No stuck gmond hosts")])
def test_nagios_checks(site, script, query, answer):
    for host in ("node1", "crowded", "gpu-node10"):
        site.report(host, {}, port=LAB_PORT)
    for host in BIG:
        site.report(host, {})
    wait_for(lambda: fetch(f"/ganglia/nagios/check_{script}.php?{query}").body.decode() == answer,
             answer)


def test_the_check_of_heartbeats():
    def check(threshold):
        return fetch("/nagios/check_heartbeat.php", host="dea", threshold=threshold).body.decode()

    assert re.fullmatch(r"CRITICAL\|Last beacon received 0 days, 0:\d\d:\d\d", check(3))
    assert check(3600).startswith("OK|")


def test_the_reading_calls_of_ganglia_webs_api():
    def call(script, **query):
        answer = fetch(f"/ganglia/api/{script}.php", **query).json
        return answer["message"] if answer["status"] == "ok" else None

    assert call("metrics", host="node1", metric_name="link")["metric_value"] == "940.000000"
    assert call("search", hostname=SMALL[0], search_type="exact") == ["lab", "vagus"]
    assert [one["id"] for one in call("metrics_autocomplete", term="LOAD")] == [
        "load_one", "load_report"]
    assert call("host", action="list")["hosts"]["veteran"] == {"clusters": ["old"]}
    picture("/" + call("host", action="get", c="vagus", h="rack-1")["graph"][-1]["graph_url"])
    assert call("views", action="list") == ["big", "racks"]
    assert call("views", action="get", view_name="racks") == VIEWS["view_racks.json"]
    assert call("views", action="create_view", view_name="new") is None
    assert call("events", action="add", summary="x", start_time="now", host_regex=".") is None
    assert yaml.safe_load(fetch("/api/rundeck.php").body)["crowded"]["osVersion"] == "5.10"
