"""What other programs read: graph.php, CSV and Prometheus's format."""
import csv
import io
import re
import struct

import pytest

from harness.dashboard import fetch
from harness.peers import peer
from scene import FORMULA, HISTORY, HISTORY_END, MARKUP

pytestmark = pytest.mark.usefixtures("grid")

N1_LOAD = {"c": "vagus", "h": "n1", "m": "load_one", "cs": HISTORY["start"], "ce": HISTORY_END}


def picture(**query):
    response = fetch("/ganglia/graph.php", **query)
    assert (response.status, response.headers["Content-Type"]) == (200, "image/png"), response.body
    assert response.body.startswith(b"\x89PNG\r\n")
    return response.body


def size_of(png):
    return struct.unpack(">II", png[16:24])


def rows_of(response):
    assert response.headers["Content-Type"].startswith("text/csv")
    return list(csv.reader(io.StringIO(response.body.decode())))


def test_pictures_have_the_size_asked_for():
    sizes = [size_of(picture(**N1_LOAD, z=z)) for z in ("small", "medium", "large", "xlarge")]
    assert sizes == sorted(set(sizes))
    small, large = (size_of(picture(**N1_LOAD, width=side, height=side)) for side in (300, 400))
    assert large == (small[0] + 100, small[1] + 100)


@pytest.mark.parametrize("change", [{"h": "n2", "ti": "n1 load_one"}, {"x": 50}, {"n": 1},
                                    {"vl": "units"}, {"ti": "Title"}, {"gtype": "line"}])
def test_each_parameter_changes_the_picture(change):
    assert picture(**N1_LOAD | change) != picture(**N1_LOAD) == picture(**N1_LOAD, unknown=1)


@pytest.mark.parametrize("report", ["load_report", "cpu_report", "mem_report", "network_report"])
def test_reports_of_the_grid_a_cluster_and_a_host(report):
    places = [{}, {"c": "vagus"}, {"c": "vagus", "h": "n1"}]
    assert len({picture(g=report, r="day", **place) for place in places}) == 3


@pytest.mark.parametrize("text", ["a:b:STACK", "%s%n%lf", "--daemon=x", "x\\", "<b>", "a<br>b",
                                  b"\xff\n"])
def test_users_text_is_only_text_in_a_picture(text):
    assert size_of(picture(**N1_LOAD, ti=text, vl=text)) == size_of(picture(**N1_LOAD, vl="u"))
    assert fetch("/graph.php", **N1_LOAD | {"m": text}).status == 404


def test_a_picture_of_hostile_names():
    picture(**{"aggregate": 1, "hreg[]": "img|caf", "mreg[]": ".", "gtype": "stack"})


def test_json_has_ganglia_webs_shape():
    [series] = fetch("/graph.php", **N1_LOAD, json=1).json
    points = series.pop("datapoints")
    assert series == {"ds_name": "sum", "cluster_name": "vagus", "host_name": "n1",
                      "metric_name": "load_one", "graph_type": "stack"}
    assert points[-1] == [6, HISTORY_END] and ["NaN", HISTORY_END - 400] in points


def test_aggregates():
    query = {"aggregate": 1, "hreg[]": ["^n1$", "^n2$"], "mreg[]": "^load", "json": 1}
    assert [(series["host_name"], series["graph_type"]) for series
            in fetch("/graph.php", **query).json] == [("n1", "line"), ("n2", "line")]


@pytest.mark.parametrize("change, status, named", [
    ({"h": "n3"}, 404, "h"), ({"z": "huge"}, 400, "z"), ({"width": 99999}, 400, "width"),
    ({"cs": "", "r": "soon"}, 400, "r"), ({"x": "top"}, 400, "x"), ({"g": "disk"}, 400, "g"),
    ({"cs": 1000, "ce": 2000}, 400, "cs"), ({"height": 2001}, 400, "height")])
def test_a_graph_that_cannot_be_drawn_says_why(change, status, named):
    response = fetch("/graph.php", **N1_LOAD | change)
    assert (response.status, response.json["error"].split(":")[0]) == (status, named)


def test_csv_has_a_row_a_step():
    ganglia = rows_of(fetch("/graph.php", **N1_LOAD, csv=1))
    ours = rows_of(fetch("/api/v1/history", host="n1", metric="load_one", format="csv", **HISTORY))
    assert (ganglia[0], ours[0]) == (["Timestamp", "load_one"], ["time", "load_one"])
    assert [row[1] for row in ganglia[1:]] == 60 * ["2"] + 60 * ["NaN"] + 60 * ["6"]
    assert [row[1] for row in ours[1:]] == 60 * ["2"] + 60 * [""] + 60 * ["6"]


def test_a_name_is_no_formula_in_csv():
    response = fetch("/api/v1/history", host=MARKUP, metric=[FORMULA, MARKUP], format="csv")
    assert rows_of(response)[0] == ["time", "'" + FORMULA, MARKUP]


def test_prometheus_gets_live_values_only():
    lines = fetch("/metrics").body.decode().splitlines()
    assert 'ganglia_load_one{cluster="vagus",host="n2"} 9' in lines
    assert [line for line in lines if "gone" in line] == [
        'vagus_host_up{cluster="vagus",host="gone"} 0']
    assert any(line.startswith('vagus_alert_firing{cluster="vagus",host="n2"') for line in lines)
    assert "# TYPE ganglia_requests_total counter" in lines
    samples = [line.rsplit(" ", 1)[0] for line in lines if not line.startswith("#")]
    assert len(samples) == len(set(samples))
    assert sum(bool(re.match(r"ganglia_x_y\{", line)) for line in samples) == 2


def test_promtool_has_no_complaint(grid):
    grid.host.run(*peer("promtool"), "check", "metrics", input=fetch("/metrics").body, text=False)
