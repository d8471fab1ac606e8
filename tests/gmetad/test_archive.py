"""What samples become in the RRDs."""
import json
import shutil
import signal
import struct
import subprocess
from pathlib import Path
from threading import Event
from urllib.request import urlopen

import pytest

from harness.gmetad import PORTS, Source, cluster_xml, host_xml, metric_xml, rows
from harness.waiting import wait_for

FIXTURES = Path(__file__).with_name("fixtures")


def test_counters_give_the_rate_between_real_readings(start, past):
    """Read every 30 s of the source's time, far beyond the heartbeat; then it starts again."""
    readings = [1000, 1300, 1600, 20, 620]
    source = Source(lambda n: cluster_xml("c", past + 30 * min(n, 5), [
        host_xml("h", metric_xml("total", readings[min(n, 5) - 1], "uint32", "positive"))]))
    gmetad = start(f'data_source "c" 1 {source.endpoint}')
    source.wait_for_poll(6)
    gmetad.flush()
    assert rows(gmetad.rrds / "c/h/total.rrd", past, past + 150) == {
        **{past + n: 10 for n in range(31, 91)}, **{past + n: 20 for n in range(121, 151)}}


def test_a_summary_of_counters_ignores_a_newcomer(start, past):
    """By their ages the readings are 1,000 s apart, so a late poll hardly changes a rate."""
    source = Source(lambda n: cluster_xml("c", past + n, [
        host_xml(name, metric_xml("total", base + 100_000 * n, "uint32", "positive",
                                  age=999 * (100 - n), tmax=100_000))
        for name, base in [("old", 0), ("new", 10**9)][:1 if n < 3 else 2]]))
    gmetad = start(f'data_source "c" 1 {source.endpoint}')
    source.wait_for_poll(5)
    gmetad.flush()
    summary = gmetad.rrds / "c/__SummaryInfo__/total.rrd"
    assert rows(summary, past, past + 4, source=1) == {past + 2: 1, past + 3: 1, past + 4: 2}
    assert rows(summary, past, past + 4) == pytest.approx(
        {past + 2: 100, past + 3: 100, past + 4: 200}, rel=0.02)


def test_maxima_keep_a_spike(start, past):
    source = Source(lambda n: cluster_xml("c", past + n, [host_xml("h", metric_xml(
        "m", 100 if n == 2 else 0))]))
    gmetad = start(f'data_source "c" 1 {source.endpoint}', "keep_maxima on", "umask 027")
    source.wait_for_poll(5)
    gmetad.flush()
    path = gmetad.rrds / "c/h/m.rrd"
    assert rows(path, past, past + 4, step=4) == {past + 4: 25}
    assert rows(path, past, past + 4, step=4, function="MAX") == {past + 4: 100}
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_file_starts_small_and_grows_when_its_name_comes_back(start, past):
    born = now = past - 3 * 86400
    source = Source(lambda _: cluster_xml("c", now, [host_xml("h", metric_xml("m", now - born))]))
    gmetad = start(f'data_source "c" 15 {source.endpoint}', "rrd_start_small on", "keep_maxima on",
                   'RRAs "RRA:AVERAGE:0.5:1:5856" "RRA:AVERAGE:0.5:4:20160" '
                   '"RRA:AVERAGE:0.5:40:52704"')
    path = gmetad.rrds / "c/h/m.rrd"
    wait_for(lambda: gmetad.flush() and rows(path, born - 15, born, step=15) == {born: 0}
             if path.exists() else None, "the first sample")
    assert path.stat().st_size < 73_000
    assert gmetad.daemon.stop() == 0
    now += 2 * 86400
    gmetad.start()
    wait_for(lambda: gmetad.flush() and rows(path, now - 15, now, step=15) == {now: now - born},
             "the later sample")
    assert path.stat().st_size > 1_200_000
    assert "rra[2].rows = 52704" in gmetad.host.run("rrdtool", "info", path).stdout


def many_series(past):
    """So many that the writer's pace leaves the last of them for later."""
    return Source(lambda n: cluster_xml("c", past + n, [
        host_xml("h", *(metric_xml(f"m{number:03}", n) for number in range(400)))]))


def test_reads_see_what_is_not_yet_written(start, past):
    port, source = next(PORTS), many_series(past)
    gmetad = start(f'data_source "c" 1 {source.endpoint}', f"http_listen 127.0.0.1:{port}",
                   "recent_memory 0")
    source.wait_for_poll(3)
    with urlopen(f"http://127.0.0.1:{port}/graph.php?c=c&h=h&m=m399&json=1"
                 f"&cs={past}&ce={past + 2}") as reply:
        assert [point[0] for point in json.load(reply)[0]["datapoints"]] == [1, 2]
    assert not (gmetad.rrds / "c/h/m399.rrd").exists()
    assert gmetad.figure("backlog_samples") > 400

    # A stop writes them, or else leaves them for the next start.
    assert gmetad.daemon.stop() == 0
    if "not all is in the RRDs" in gmetad.daemon.log:
        gmetad.start()
        gmetad.flush()
    assert rows(gmetad.rrds / "c/h/m399.rrd", past, past + 2) == {past + 1: 1, past + 2: 2}


def test_a_damaged_journal_costs_only_the_damage(start, past):
    source = many_series(past)
    gmetad = start(f'data_source "c" 1 {source.endpoint}')
    journal = gmetad.rrds / ".vagus-journal"
    later_samples = struct.pack(">II", past + 3, 0)  # their record's time and hosts
    wait_for(lambda: any(later_samples in path.read_bytes() for path in journal.glob("*.journal")),
             "the third poll in the journal")
    gmetad.daemon.stop(signal.SIGKILL)
    source.close()
    last = max(journal.glob("*.journal"))
    last.write_bytes(last.read_bytes()[:-7] + b"garbage" * 100)
    gmetad.start()
    gmetad.flush()
    assert "torn or damaged" in gmetad.daemon.log
    assert rows(gmetad.rrds / "c/h/m399.rrd", past, past + 2) == {past + 1: 1, past + 2: 2}
    wait_for(lambda: not list(journal.glob("*.journal")), "the journal to be dropped")


def test_a_journal_of_version_1_opens(start, tmp_path):
    """It holds three seconds of a gauge, a counter and their summaries."""
    shutil.copytree(FIXTURES / "journal-1", tmp_path / "old/rrds/.vagus-journal")
    gmetad = start('listen "c" 127.0.0.1:8656', folder=tmp_path / "old")
    gmetad.flush()
    then = 1_700_000_000
    assert list(rows(gmetad.rrds / "c/h/level.rrd", then, then + 3).values()) == [0.5, 1, 1.5]
    assert rows(gmetad.rrds / "c/h/total.rrd", then, then + 3) == {then + 2: 10, then + 3: 10}
    summary = gmetad.rrds / "c/__SummaryInfo__/level.rrd"
    assert rows(summary, then, then + 1, source=1) == {then + 1: 1}


def test_a_folder_of_version_1_opens_whole(start, tmp_path):
    """As a power loss left it after six seconds. Its journal has every kind of record that carries
    data, and the samples of `held`, whose file could not be written."""
    shutil.copytree(FIXTURES / "rrds-1", tmp_path / "old/rrds")
    gmetad = start('listen "c" 127.0.0.1:8656', "keep_maxima on", folder=tmp_path / "old")
    gmetad.flush()
    then = 1_700_000_000
    for name in "h/level", "h/held", "h/__Escaped__/a%2Fb", "__SummaryInfo__/level":
        path = gmetad.rrds / f"c/{name}.rrd"
        assert rows(path, then, then + 6) == {then + n: n for n in range(1, 7)}, name
        assert rows(path, then, then + 4, step=4, function="MAX") == {then + 4: 4}, name


def test_a_clock_that_steps_back_overwrites_nothing(start, past):
    caught_up = Event()

    def document(poll):
        time, value = (12, 5) if caught_up.is_set() else {1: (10, 1), 2: (11, 2)}.get(poll, (3, 3))
        return cluster_xml("c", past + time, [host_xml("h", metric_xml("m", value))])

    source = Source(document)
    gmetad = start(f'data_source "c" 1 {source.endpoint}')
    source.wait_for_poll(4)
    wait_for(lambda: gmetad.problem("stepped back"), "the problem")
    caught_up.set()
    source.wait_for_poll(source.polls + 2)
    gmetad.flush()
    assert rows(gmetad.rrds / "c/h/m.rrd", past, past + 12) == {past + 10: 1, past + 11: 2,
                                                                past + 12: 5}
    assert gmetad.daemon.log.count("stepped back") == 1 and gmetad.figure("samples_dropped_total")


def test_a_file_ahead_of_the_clock_is_a_problem_until_it_takes_samples(start, tmp_path, past):
    """It stays one between samples. The source's clock stands still, so those do not come."""
    now = past
    source = Source(lambda _: cluster_xml("c", now, [host_xml("h", metric_xml("ahead", 1))]))
    ahead = tmp_path / "state/rrds/c/h/ahead.rrd"
    ahead.parent.mkdir(parents=True)
    subprocess.run(["rrdtool", "create", ahead, "-s", "1", "-b", str(past + 9000),
                    "DS:sum:GAUGE:8:U:U", "RRA:AVERAGE:0.5:1:100"], check=True)
    before = ahead.read_bytes()
    gmetad = start(f'data_source "c" 1 {source.endpoint}', folder=tmp_path / "state")
    gmetad.daemon.wait_for_log("ahead.rrd")
    gmetad.flush()
    assert gmetad.problem("ahead.rrd") and gmetad.figure("samples_dropped_total") == 1
    assert ahead.read_bytes() == before

    ahead.unlink()
    now += 1
    wait_for(lambda: not gmetad.problem("ahead.rrd"), "the problem to end")
    assert rows(ahead, past, past + 1) == {past + 1: 1}
