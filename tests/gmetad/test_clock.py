"""Clocks that step: gmetad's own, and those of its sources."""
import json
import os
import signal
import struct
import time
from urllib.request import urlopen

import pytest

from harness.gmetad import PORTS, Gmetad, Source, cluster_xml, host_xml, metric_xml, rows
from harness.paths import BUILD
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

PORT = 8656
NODE = Spoof("10.0.0.1", "node")
HOUR, DAY, MONTH = 3600, 86400, 30 * 86400


class Watch:
    """A gmetad with a clock of its own, which is two months ahead at first so that it can go back.
    It hears one metric, whose value tells in which phase of a test a sample was taken."""

    def __init__(self, host, folder, *lines):
        self.skew_file, self.suspend_file = folder / "skew", folder / "suspend"
        self.skew = self.suspended = 0
        self.step(2 * MONTH)
        self.port = next(PORTS)
        self.gmetad = Gmetad(
            host, folder, f'listen "c" 1 127.0.0.1:{PORT}', "host_dmax 1d", *lines,
            'RRAs "RRA:AVERAGE:0.5:1:9000"', f"http_listen 127.0.0.1:{self.port}",
            entrance=[
                "env", f"LD_PRELOAD={BUILD}/tests/lib/skew_clock.so", f"SKEW_FILE={self.skew_file}",
                f"SUSPEND_FILE={self.suspend_file}",
                f"ASAN_OPTIONS={os.environ['ASAN_OPTIONS']}:verify_asan_link_order=0"])
        self.began = self.now()
        self.sample(1)
        self.gmetad.flush()

    def step(self, seconds):
        self.skew += seconds
        self.skew_file.touch()
        os.truncate(self.skew_file, self.skew)

    def suspend(self, seconds):
        self.suspended += seconds
        self.suspend_file.touch()
        os.truncate(self.suspend_file, self.suspended)

    def now(self):
        return int(time.time()) + self.skew + self.suspended

    def sample(self, value):
        """Returns once it has been sampled twice."""
        send(PORT, *NODE.heartbeat(60), NODE.describe(Metric("m", dmax=600)),
             NODE.value("m", value))
        wait_for(lambda: self.gmetad.sums("c").get("m") == (value, 1), "a sample")
        taken = self.gmetad.figure("samples_total")
        wait_for(lambda: self.gmetad.figure("samples_total") > taken, "another")

    def crash_once_journalled(self, value):
        journal = self.gmetad.rrds / ".vagus-journal"
        wait_for(lambda: any(struct.pack(">d", value) in path.read_bytes()
                             for path in journal.glob("*.journal")), "the journal")
        self.gmetad.daemon.stop(signal.SIGKILL)

    def stored(self, since=None, path="c/node/m.rrd"):
        self.gmetad.flush()
        since = since or self.began
        return rows(self.gmetad.rrds / path, since - 2, since + 300)

    def phases(self, since=None):
        return list(dict.fromkeys(self.stored(since).values()))


@pytest.fixture
def watch(local, tmp_path):
    return Watch(local, tmp_path)


def has_no_gap(stored):
    return list(stored) == list(range(min(stored), max(stored) + 1))


@pytest.mark.parametrize("steps", [[MONTH], [-MONTH], [100], [DAY, MONTH, -2 * MONTH]])
def test_steps_that_are_undone_lose_nothing(watch, steps):
    for phase, seconds in enumerate([*steps, -sum(steps)], 2):
        watch.step(seconds)
        wait_for(lambda: bool(watch.gmetad.problem("the clock is")) == (phase < len(steps) + 2),
                 "the step to be noticed")
        assert watch.gmetad.sums("c") == {"hosts": (1, 0), "m": (phase - 1, 1)}
        watch.sample(phase)
    assert watch.phases() == list(range(1, len(steps) + 3))
    assert has_no_gap(watch.stored()) and has_no_gap(watch.stored(path="__SummaryInfo__/m.rrd"))
    assert abs(max(watch.stored()) - watch.now()) <= 3
    assert watch.gmetad.figure("samples_dropped_total") == 0


def test_a_step_ahead_shows_at_once_and_is_written_when_it_has_lasted(watch):
    watch.step(MONTH)
    stepped = watch.now()
    watch.sample(2)
    assert "new samples wait in the journal" in watch.gmetad.flush(check=False).stderr
    with urlopen(f"http://127.0.0.1:{watch.port}/graph.php?c=c&m=m&json=1&r=60") as reply:
        assert 2 in {point[0] for point in json.load(reply)[0]["datapoints"]}
    assert 1 in rows(watch.gmetad.rrds / "c/node/m.rrd", watch.began, watch.began + 99).values()

    watch.suspend(HOUR)
    wait_for(lambda: not watch.gmetad.status()["problems"], "the clock to be trusted")
    assert 2 in watch.stored(stepped).values()


def test_files_begun_under_a_wrong_clock_are_redated(watch):
    watch.step(-MONTH)
    wait_for(lambda: watch.gmetad.problem("behind"), "the step to be noticed")
    watch.sample(2)
    watch.suspend(HOUR)
    watch.sample(3)
    assert watch.phases(watch.began - MONTH) == [1, 2]
    assert 3 in watch.phases(watch.now() - 20) and not watch.gmetad.status()["problems"]


def test_older_files_wait_after_a_step_back_that_lasts(watch):
    watch.gmetad.daemon.stop()
    watch.gmetad.start()
    watch.sample(1)
    watch.step(-MONTH)
    wait_for(lambda: watch.gmetad.problem("behind"), "the step to be noticed")
    watch.suspend(HOUR)
    wait_for(lambda: watch.gmetad.problem("or the file is moved away"), "the files to be ahead")
    (watch.gmetad.rrds / "c/node/m.rrd").unlink()
    watch.sample(2)
    assert 2 in watch.stored(watch.now() - 20).values()


def test_a_suspend_is_no_step(watch):
    watch.suspend(MONTH)
    woke = watch.now()
    watch.sample(2)
    assert 2 in watch.stored(woke).values() and "the clock" not in watch.gmetad.daemon.log


def test_a_start_while_the_clock_is_wrong(watch):
    watch.gmetad.daemon.stop()
    watch.step(MONTH)
    watch.gmetad.start()
    watch.sample(2)
    assert watch.gmetad.problem("ahead of the RRDs")
    watch.step(-MONTH)
    watch.sample(3)
    assert watch.phases() == [1, 2, 3]


@pytest.mark.parametrize("crash", ["before the clock is set", "and a start before", "after"])
def test_a_crash_in_the_middle(watch, crash):
    watch.step(MONTH)
    watch.sample(2)
    if crash == "after":
        watch.step(-MONTH)
        watch.sample(3)
    watch.crash_once_journalled(3 if crash == "after" else 2)
    if crash == "and a start before":
        watch.gmetad.start()
        assert "ahead of the RRDs" in watch.gmetad.flush(check=False).stderr
        watch.step(-MONTH)
    else:
        watch.step(0 if crash == "after" else -MONTH)
        watch.gmetad.start()
    watch.sample(3)
    assert watch.phases() == [1, 2, 3]


@pytest.mark.parametrize("downtime, wait", [(HOUR - 60, 0), (DAY + HOUR, 240)])
def test_samples_after_an_ordinary_downtime_have_their_true_time(watch, downtime, wait):
    watch.gmetad.daemon.stop()
    watch.step(downtime)
    back = watch.now()
    watch.gmetad.start()
    watch.sample(2)
    assert bool(watch.gmetad.problem("for 4 min more")) == bool(wait)
    watch.suspend(wait)
    assert watch.phases(back) == [2]


def test_a_small_step_back_costs_its_length(watch):
    history = watch.stored()
    watch.step(-4)
    watch.gmetad.daemon.wait_for_log("the clock has stepped back")
    watch.sample(2)
    watch.gmetad.daemon.wait_for_log("the clock has caught up\n")
    stored = watch.stored()
    assert history and history.items() < stored.items() and stored[max(stored)] == 2
    assert watch.gmetad.daemon.log.count("stepped back") == 1


@pytest.mark.parametrize("seconds", [HOUR // 2, -MONTH])
def test_a_sources_clock_steps_for_a_moment(start, seconds):
    source = Source(lambda n: cluster_xml("c", int(time.time()) + (seconds if n in (2, 3) else 0),
                                          [host_xml("h", metric_xml("m", (n + 2) // 2))]))
    began = int(time.time())
    gmetad = start(f'data_source "c" 1 {source.endpoint}')
    source.wait_for_poll(6)
    gmetad.flush()
    assert {1, 2, 3} <= set(rows(gmetad.rrds / "c/h/m.rrd", began - 2, began + 99).values())
    assert "its clock has stepped" in gmetad.daemon.log


def test_a_polled_gmond_shares_our_wrong_clock(local, tmp_path):
    watch = None
    source = Source(lambda _: cluster_xml("near", watch.now() if watch else 0, [
        host_xml("h", metric_xml("skew", watch.skew // MONTH if watch else 2))]))
    watch = Watch(local, tmp_path, f'data_source "near" 1 {source.endpoint}')
    for seconds in MONTH, -MONTH:
        watch.step(seconds)
        source.wait_for_poll(source.polls + 3)
    stored = watch.stored(path="near/h/skew.rrd")
    assert set(stored.values()) == {2, 3} and stored[max(stored)] == 2
