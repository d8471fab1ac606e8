"""Beside, above and below Ganglia's own programs."""
import re
import subprocess

from harness.gmetad import Gmetad, Source, cluster_xml, exchange, host_xml, metric_xml, rows
from harness.peers import peer
from harness.waiting import wait_for

POLLS = 6


def varied(past):
    def document(poll):
        n = min(poll, POLLS)
        return cluster_xml("my cluster", past + n, [
            host_xml(name, metric_xml("load one", f"{n * n * weight / 7:.4f}", "float"),
                     metric_xml("cores", 8 * weight, "uint16", "zero"),
                     metric_xml("packets", 1000 * n * n * weight, "uint32", "positive"),
                     metric_xml("queue", 500 - 30 * n * weight, "int32", "derivative"),
                     metric_xml("os", "Linux", "string", "zero"), age=age)
            for name, weight, age in [("Alpha.example", 1, 0), ("beta", 2, 0), ("dead", 3, 999)]])
    return document


def layout(path):
    info = subprocess.run(["rrdtool", "info", path], capture_output=True, text=True).stdout
    fields = "type|minimal_heartbeat|min|max|cf|rows|pdp_per_row|xff"
    return re.findall(rf"^(?:step|.*\.(?:{fields})) .*", info, re.M)


def files(gmetad):
    return sorted(str(path.relative_to(gmetad.rrds)) for path in gmetad.rrds.glob("my*/*/*.rrd"))


def test_the_same_source_gives_the_same_rrds(start, past):
    sources = [Source(varied(past)) for _ in range(2)]
    ours, stock = (start(f'data_source "label" 1 {source.endpoint}', "case_sensitive_hostnames 0",
                         stock=is_stock) for source, is_stock in zip(sources, (False, True)))
    for source in sources:
        source.wait_for_poll(POLLS + 1)
    ours.flush()
    stock.daemon.stop()

    assert files(ours) == files(stock) and "my cluster/alpha.example/load one.rrd" in files(ours)
    for name in files(ours):
        if re.search("Summary.*(packets|queue)", name):
            continue  # ours hold the sum of the rates, as gauges
        assert layout(ours.rrds / name) == layout(stock.rrds / name), name
        assert (ours.rrds / name).stat().st_mode == (stock.rrds / name).stat().st_mode
        for source in range(2 if "Summary" in name else 1):
            expected = rows(stock.rrds / name, past + 1, past + POLLS, source=source)
            assert len(expected) == POLLS - 1, name
            assert rows(ours.rrds / name, past + 1, past + POLLS, source=source) == expected, name


def test_an_archive_of_stock_is_extended(start, tmp_path, past):
    """With RRAs that are not the ones that we would choose, and a summary that is a COUNTER.
    By their ages the readings of `rare` are 1,000 s apart, so a late poll leaves its rate."""
    source = Source(lambda n: cluster_xml("c", past + n, [
        host_xml("h", metric_xml("level", n), metric_xml("total", 10 * n, "uint32", "positive"),
                 metric_xml("rare", 10_000 * n, "uint32", "positive", age=999 * (100 - n),
                            tmax=100_000))]))
    line = f'data_source "c" 1 {source.endpoint}'
    stock = start(line, 'RRAs "RRA:AVERAGE:0.5:1:777" "RRA:MIN:0.5:2:99"', stock=True)
    source.wait_for_poll(4)
    stock.daemon.stop()
    before = {name: layout(stock.rrds / name)
              for name in ["c/h/level.rrd", "c/h/total.rrd", "c/__SummaryInfo__/rare.rrd"]}
    assert 'ds[sum].type = "COUNTER"' in before["c/__SummaryInfo__/rare.rrd"]

    ours = start(line, folder=stock.rrds.parent)
    last = source.polls + 3
    source.wait_for_poll(last + 1)
    ours.flush()
    level = rows(ours.rrds / "c/h/level.rrd", past + 1, past + last)
    assert [level[past + n] for n in (2, 3, last - 1, last)] == [2, 3, last - 1, last]
    assert rows(ours.rrds / "c/h/total.rrd", past + last - 1, past + last) == {past + last: 10}
    summary = ours.rrds / "c/__SummaryInfo__/rare.rrd"
    assert rows(summary, past + last - 1, past + last) == {past + last: 10}
    assert rows(summary, past + last - 1, past + last, source=1) == {past + last: 1}
    assert before == {name: layout(ours.rrds / name) for name in before}


def outline(element):
    """What must agree between two replies: all but order, ages, the digits of sums, and SOURCE,
    where stock prints stray text."""
    attributes = {name: round(float(value), 4) if name == "SUM" else value
                  for name, value in element.attrib.items()
                  if name not in ("TN", "REPORTED", "SOURCE")
                  and (element.tag, name) != ("GRID", "LOCALTIME")}
    return element.tag, list(attributes.items()), sorted(map(outline, element), key=str)


def test_every_query_form_gets_the_answer_of_stock(start, past):
    source = Source(lambda _: cluster_xml("my cluster", past, [host_xml("dead", age=999), *(
        host_xml(name, metric_xml("load one", "0.25", "float"), metric_xml("cores", 8, "uint16"),
                 metric_xml("os", "Linux", "string", "zero")) for name in ("alpha", "beta"))]))
    ours, stock = (start(f'data_source "x" 1 {source.endpoint}', 'gridname "the grid"',
                         "write_rrds off", stock=is_stock) for is_stock in (False, True))
    wait_for(lambda: "cores" in ours.sums("my cluster") and "cores" in stock.sums("my cluster"),
             "both summaries")
    paths = ["/", "/my cluster", "/my cluster/", "/my cluster/beta", "/my cluster/beta/",
             "/my cluster/beta/load one", "/my cluster?filter=summary", "/my cluster/beta?filter=x",
             "/nothing", "/nothing/beta", "/my cluster/nobody", "/my cluster/beta/nothing", "/*",
             "/*/beta", "/*/*/cores", "/my cluster/*/cores", "/*?filter=summary"]
    for line in paths[:-1] + [f"GET {path} HTTP/1.0" for path in paths]:
        # Stock's sums are wrong while it polls.
        wait_for(lambda: outline(ours.grid(line)) == outline(stock.grid(line)), line, 10)
    for line in "my cluster", "/my%20cluster", "":
        assert ours.ask(line) == stock.ask(line) == b""
    assert ours.ask("GET / HTTP/1.1").startswith(b"HTTP/1.0 200 OK\r\n")
    assert ours.sums() == ours.sums("my cluster")
    assert {"host", "gridname", "uptime", "metrics"} < ours.status().keys() & stock.status().keys()


def test_grids_of_grids_in_any_order(start, past):
    """From the bottom: ours, a stock one, ours twice. And ours, not scalable, above a stock one."""
    source = Source(lambda n: cluster_xml("c", past + n, [
        host_xml("a", metric_xml("m", 1)), host_xml("b", metric_xml("m", 2)),
        host_xml("dead", metric_xml("m", 100), age=999)]))
    endpoint, levels = source.endpoint, []
    for level in range(4):
        levels.append(start(f'data_source "below" 1 {endpoint}', f'gridname "g{level}"',
                            f'authority "http://g{level}/"', stock=level == 1))
        endpoint = f"127.0.0.1:{levels[-1].xml_port}"
    stock = start(f'data_source "below" 1 {source.endpoint}', stock=True)
    flat = start(f'data_source "below" 1 127.0.0.1:{stock.xml_port}', "scalable off")

    for level in 1, 2, 3:
        wait_for(lambda: levels[level].sums(f"g{level - 1}") == {"hosts": (2, 1), "m": (3, 2)},
                 f"the sums at level {level}")
    assert levels[3].grid().find("GRID").get("AUTHORITY") == "http://g2/"
    assert levels[3].grid().find(".//HOST") is None
    # Stock's sums are wrong while it polls, and the levels above pass that on.
    wait_for(lambda: levels[3].sums() == {"hosts": (2, 1), "m": (3, 2)}, "the top's own sums")
    levels[3].flush()
    assert (levels[3].rrds / "g2/__SummaryInfo__/m.rrd").exists()
    wait_for(lambda: flat.value("c/b/m") == "2", "the hosts of the grid below")


GMOND = """
globals { daemonize = no  setuid = no  send_metadata_interval = 0 }
cluster { name = "real" }
udp_send_channel { mcast_join = 239.2.11.71  port = 8649 }
udp_recv_channel { mcast_join = 239.2.11.71  port = 8649  bind = 239.2.11.71 }
tcp_accept_channel { port = 8649  gzip_output = yes }
modules { module { name = "core_metrics" } }
collection_group { collect_every = 1  time_threshold = 1
                   metric { name = "heartbeat" }  metric { name = "gexec" } }
"""


def test_stock_gmond_is_polled_and_heard(network, tmp_path):
    """It has sent its metadata before we start, so we have to ask for that."""
    node, head = network.add("node"), network.add("head")
    (tmp_path / "gmond.conf").write_text(GMOND)
    node.start(*peer("gmond"), "-f", "-c", tmp_path / "gmond.conf")
    wait_for(lambda: exchange(8649, address=node.address), "gmond")
    polling = Gmetad(head, tmp_path / "polling", 'data_source "label" 1 node', "all_trusted on")
    wait_for(lambda: polling.value("real/node/gexec") == "OFF", "the polled metric")

    hearing, both = (Gmetad(head, tmp_path / name, 'listen "real" 1 239.2.11.71:8649 eth0',
                            "all_trusted on", *more)
                     for name, more in [("hearing", []), ("both", ['data_source "label" 1 node'])])
    wait_for(lambda: hearing.value("real/node/gexec") == "OFF", "the heard metric")
    node.run(*peer("gmetric"), "-c", tmp_path / "gmond.conf", "-n", "m", "-v", "7", "-t", "int32",
             "-u", "R&D", "-T", "in & out")
    for gmetad in polling, hearing, both:
        wait_for(lambda: gmetad.sums("real").get("m") == (7, 1), "the host, once")
        assert gmetad.grid("/real/node/m").find(".//METRIC").get("UNITS") == "R&D"
