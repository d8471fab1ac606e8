"""Warnings, grace, evictions and pauses."""
import os
import signal
from pathlib import Path

import pytest

from harness.paths import BIN
from harness.user import User, held, is_alive
from harness.waiting import wait_for
from played_head import CANCELLED, EXITED, MOVED, TIMED_OUT

WARNING = f"warning_signal: {signal.SIGUSR1:d} warning_seconds:"
LOOP = f"echo $$ > ready; {held()}"
NOTING = f"trap 'echo warned >> notes' USR1; trap 'echo ended >> notes' TERM; {LOOP}"
PAUSE, GO_ON = "pause { paused: true }", "pause { }"


@pytest.fixture
def files(tmp_path):
    return User(None, tmp_path)


def is_stopped(pid):
    """A shell cannot stop while it waits for its child's exec, but then the child has."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return any("State:\tT" in Path(f"/proc/{each}/status").read_text() for each in [pid, *children])


def test_a_time_limit_has_its_warning_and_its_grace(head, files):
    end = head.start_worker().run(NOTING, f"timeout: 1 {WARNING} 0.5 grace: 0.4")
    assert files.read_line("notes").split() == ["warned", "ended"]
    assert (end.outcome, end.code) == (TIMED_OUT, signal.SIGKILL) and 1.39 < end.seconds < 2.9


def test_a_task_that_heeds_the_warning_has_its_own_outcome(head):
    end = head.start_worker().run(f"trap 'exit 7' USR1; {LOOP}", f"timeout: 60 {WARNING} 59.5")
    assert (end.outcome, end.code) == (EXITED, 7) and 0.49 < end.seconds < 30


@pytest.mark.parametrize("order, spec, name, outcome", [
    ("abort", "grace: 60", "TERM", CANCELLED), ("evict", "grace: 60", "TERM", MOVED),
    ("evict", f"{WARNING} 60", "USR1", MOVED)])
@pytest.mark.slow
def test_a_program_may_save_after_its_shell_has_died(head, files, order, spec, name, outcome):
    (files.folder / "saver").write_text(f"trap 'sleep 2.2; echo all > saved; exit' {name}; {LOOP}")
    attempt = head.start_worker().start("sh saver > /dev/null 2>&1; true", spec)
    files.read_line("ready")
    head.send(f"{order} {{ attempt: {attempt} }}")
    assert head.end(attempt).outcome == outcome
    assert (files.folder / "saved").read_text() == "all\n"


def test_an_eviction_warns_then_ends_and_is_a_move_however_that_goes(head, files):
    attempt = head.start_worker().start(NOTING, f"{WARNING} 0.3 grace: 60")
    files.read_line("ready")
    head.send(f"evict {{ attempt: {attempt} }}")
    wait_for(lambda: files.read_line("notes").split() == ["warned", "ended"], "both signals")
    head.open()
    assert head.end(attempt).outcome == MOVED


def test_a_cancel_does_not_wait_for_the_warning_of_an_eviction(head, files):
    attempt = head.start_worker().start(NOTING, f"{WARNING} 600 grace: 0.2")
    files.read_line("ready")
    head.send(f"evict {{ attempt: {attempt} }}")
    assert files.read_line("notes") == "warned"
    head.send(f"abort {{ attempt: {attempt} }}")
    assert head.end(attempt).code == signal.SIGKILL


def test_a_task_knows_its_attempt_and_may_start_without_a_slot(head, files):
    head.start_worker(slots=1).start(f"echo $VAGUS_ATTEMPT > first; {held()}")
    assert files.read_line("first") == "1"
    queued = head.start("true")
    head.start("echo $VAGUS_ATTEMPT > third", start="cpus: 1 ordinal: 3 at_once: true")
    assert files.read_line("third") == "3"
    head.send(f"evict {{ attempt: {queued} }}")
    head.expect("returned", queued)


def test_a_pause_stops_whole_trees_and_their_clocks(node, files):
    head = node("--yield")
    first = head.start(f"setsid sh -c 'echo $$ > apart; {held()}' & {LOOP}", "timeout: 2")
    pids = [files.read_line("ready"), files.read_line("apart")]
    head.send(PAUSE)
    later = head.start(held())
    pids.append(head.expect("started", later).pid)
    wait_for(lambda: all(map(is_stopped, pids)), "all to stop")

    assert head.end(head.start("sleep 2.2", start="cpus: 0")).outcome == EXITED
    head.open()
    assert all(map(is_stopped, pids))
    head.send(GO_ON)
    for attempt in first, later:
        end = head.end(attempt)
        assert end.outcome == EXITED and end.seconds < 2


@pytest.mark.slow
def test_a_time_limit_goes_on_after_a_pause(head, files):
    attempt = head.start_worker("--yield").start(LOOP, "timeout: 1")
    pid = files.read_line("ready")
    head.send(PAUSE)
    wait_for(lambda: is_stopped(pid), "it to stop")
    head.send(GO_ON)
    assert head.end(attempt).outcome == TIMED_OUT


@pytest.mark.parametrize("order, note", [("evict", "warned"), ("abort", "ended"), (None, None)])
def test_a_paused_task_can_be_ended(head, files, order, note):
    attempt = head.start_worker("--yield").start(NOTING, f"{WARNING} 60 grace: 60")
    pid = files.read_line("ready")
    head.send(PAUSE)
    wait_for(lambda: is_stopped(pid), "it to stop")
    if order:
        head.send(f"{order} {{ attempt: {attempt} }}")
        assert files.read_line("notes") == note
        head.open()
        assert head.end(attempt).outcome == (MOVED if order == "evict" else CANCELLED)
    else:
        head.worker.stop()
    assert not is_alive(pid)


@pytest.mark.parametrize("flags, seconds, nice", [
    ((), 0, 0), (("--yield",), 60, 19), (("--nice", 0, "--yield=5m"), 300, 0)])
def test_yielding_is_declared_and_lowers_the_priority(head, files, flags, seconds, nice):
    head.start_worker(*flags).run("nice > nice")
    assert head.info.yield_seconds == seconds
    assert int(files.read_line("nice")) == min(os.nice(0) + nice, 19)


def test_join_passes_it_on_and_both_refuse_a_bad_time(cluster, user):
    cluster.join("desk", None, "--yield=30s")
    workers = [path.read_bytes().split(b"\0") for path in Path("/proc").glob("[0-9]*/cmdline")]
    assert any(words[0].endswith(b"vagus-worker") and b"--yield=30s" in words for words in workers)
    for command in (BIN / "vagus", "join"), (BIN / "vagus-worker",):
        for time in "0", "soon":
            result = cluster.host.run(*command, f"--yield={time}", check=False)
            assert result.returncode == 2 and "--yield: " in result.stderr
