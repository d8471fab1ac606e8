"""Counters that grow by less than one a step."""
import pytest

from harness.gmetad import Source, cluster_xml, host_xml, metric_xml, rows


def total(name, value, slope="positive"):
    """As our gmond lists it."""
    return metric_xml(name, round(value), slope=slope, tmax=600) \
        .replace(" TYPE", f' EXACT="{value}" TYPE')


def test_a_slow_counter_charts_steadily_in_new_files_and_old(local, start, past, tmp_path):
    def document(n):
        step = min(n, 5)
        return cluster_xml("c", past + 4 * step, [host_xml(
            "h", total("old", 100 + 0.12 * step), total("new", 0.12 * step),
            total("falling", -0.12 * step, "derivative"), total("whole", 4 * step),
            total("restarted", 0.12 * (step if step < 4 else step - 3)),
            metric_xml("plain", 0.12 * step, slope="positive"))])

    folder = tmp_path / "rrds/c/h"
    folder.mkdir(parents=True)
    local.run("rrdtool", "create", folder / "old.rrd", "--step=1", f"--start={past - 9}",
              "DS:sum:COUNTER:8:U:U", "RRA:AVERAGE:0.5:1:600")
    local.run("rrdtool", "update", folder / "old.rrd", f"{past - 4}:92", f"{past}:100")
    source = Source(document)
    gmetad = start(f'data_source "c" 1 {source.endpoint}', folder=tmp_path)
    source.wait_for_poll(6)
    gmetad.flush()

    def rates(name):
        return rows(folder / f"{name}.rrd", past - 4, past + 20)

    def steady(rate, *spans):
        return pytest.approx({past + n: rate for span in spans for n in span})

    assert rates("new") == steady(0.03, range(5, 21)) == rates("plain")
    assert rates("falling") == steady(-0.03, range(5, 21))
    assert rates("restarted") == steady(0.03, range(5, 13), range(17, 21))
    assert rates("old") == pytest.approx({past + n: 2 if n <= 0 else 0.03 for n in range(-3, 21)})
    assert 'type = "COUNTER"' in local.run("rrdtool", "info", folder / "whole.rrd").stdout

    # Ganglia's gmetad can carry on in it.
    gmetad.daemon.stop()
    local.run("rrdtool", "update", folder / "old.rrd", f"{past + 24}:101")
    assert rows(folder / "old.rrd", past + 23, past + 24) == pytest.approx({past + 24: 0.1})
