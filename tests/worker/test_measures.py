"""What the worker reports of programs whose cost is known. Upper bounds leave room for a sanitizer
in the program, and for a busy machine."""
import os
import pwd
import shutil
from pathlib import Path

import pytest
from pytest import approx

from harness.mpi import MPIS, mpi_environment
from played_head import CANCELLED, COST, MIB, SIGNALLED, TIMED_OUT

NOBODY = pwd.getpwnam("nobody")


def is_about(peak, mebibytes):
    return 0.93 * mebibytes <= peak / MIB <= mebibytes + 30


def test_cpu_time_of_threads_children_and_those_that_nobody_waits_for(node):
    head = node()
    for command in (f"{COST} cpu=0.3", f"{COST} threads=3 cpu=0.1", f"{COST} fork=2 cpu=0.1",
                    f"({COST} cpu=0.3 touch=over &); {COST} until=over",
                    f"setsid {COST} cpu=0.3 touch=left > /dev/null 2>&1 & {COST} until=left"):
        use = head.use(command)
        assert 0.29 < use.cpu_seconds < 0.45, command
        assert use.basis == (3 if head.info.memory_enforced else 2)

    disowned = head.start(f"{COST} disown=2 cpu=0.15 until=go")
    head.expect("running", disowned, lambda report: report.use.cpu_seconds > 0.3)
    head.open()
    assert 0.3 < head.end(disowned).use.cpu_seconds < 0.45


@pytest.mark.slow
def test_it_is_measured_however_it_ends(node):
    head = node()
    work = f"{COST} hold=60 cpu=0.1 sleep=60 | cat"
    for order, outcome in (("abort {{ attempt: {} }}", CANCELLED),
                           ("signal {{ attempt: {} signal: 9 }}", SIGNALLED), (None, TIMED_OUT)):
        attempt = head.start(work, "" if order else "timeout: 1.5")
        if order:
            head.expect("running", attempt, lambda report: report.use.cpu_seconds > 0.1)
            head.send(order.format(attempt))
        end = head.end(attempt)
        assert end.outcome == outcome
        assert 0.1 < end.use.cpu_seconds < 0.4 and is_about(end.use.peak_memory, 60)


@pytest.mark.parametrize("command, mebibytes", [
    ("{0} hold=40 until=go | {0} hold=40 until=go | {0} hold=40 until=go", 120),
    ("{0} hold=100 fork=4 until=go", 100),
    ("{0} hold=100 vfork=go", 100),
    ("{0} share=70 hold=30 fork=2 until=go", 100),
    ("(setsid {0} hold=50 until=go &); {0} hold=50 until=go", 100),
], ids=["at once", "forked", "vforked", "shared", "orphan"])
def test_memory_is_of_the_whole_tree_with_each_page_once(node, command, mebibytes):
    head = node()
    attempt = head.start(command.format(COST))
    first = head.holding(attempt, 0.95 * mebibytes)
    head.expect("running", attempt, lambda report: report.seconds > first.seconds)
    head.open()
    assert is_about(head.end(attempt).use.peak_memory, mebibytes)


@pytest.mark.slow
def test_processes_that_follow_each_other_do_not_add_up(node):
    assert is_about(node().use(f"{COST} hold=60 sleep=0.2; " * 3).peak_memory, 60)


def test_a_spike_between_samples_shows(node):
    head = node()
    assert is_about(head.use(f"{COST} hold=50").peak_memory, 50)

    attempt = head.start(f"{COST} until=go hold=50 free until=end")
    head.expect("running", attempt, lambda report: report.seconds > 0.9)
    head.open()
    report = head.expect("running", attempt, lambda report: report.use.peak_memory > 45 * MIB)
    assert is_about(report.use.peak_memory, 50) and report.use.peak_at > 0.9


def test_a_tiny_task_has_neither_the_workers_size_nor_that_of_the_task_before(node):
    head = node()
    head.use(f"{COST} hold=50 cpu=0.1")
    for _ in range(3):
        head.use("timeout 0.05 sh -c 'while :; do :; done'; true")
        use = head.use("/bin/true")
        assert 0 < use.peak_memory < 2 * MIB and 0 < use.cpu_seconds < 0.02
        assert use.read_bytes < 20000 and not use.written_bytes and not use.curve


def test_files_count_as_bytes_even_from_the_cache_and_never_as_memory(node):
    head = node()
    use = head.use("dd if=/dev/zero of=file bs=1M count=80 status=none")
    assert use.written_bytes == 80 * MIB and use.peak_memory < 20 * MIB
    use = head.use("cat file file > /dev/null; true")
    assert use.read_bytes == approx(160 * MIB, abs=MIB) and use.peak_memory < 20 * MIB
    assert head.use("cp file copy; rm copy").peak_memory < 20 * MIB

    attempt = head.start(f"{COST} map=file touch=mapped until=go")
    head.expect("running", attempt, lambda report: report.seconds > 0.7)
    head.open()
    assert head.end(attempt).use.peak_memory < 30 * MIB


def test_a_worker_that_is_not_root_measures_too(real_root, head):
    programs = head.folder / "bin"
    programs.mkdir()
    shutil.copy(COST, programs)
    head.cluster.node_folder("a").mkdir()
    for path in head.cluster.node_folder("a"), head.cluster.key:
        os.chown(path, NOBODY.pw_uid, -1)
    head.user = "nobody"
    head.start_worker(entrance=["setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}",
                                "--clear-groups"])
    use = head.use(f"head -c 20M /dev/zero > /dev/null; {programs}/known_cost hold=50 cpu=0.1")
    assert use.basis == 2 and use.cpu_seconds > 0.1 and is_about(use.peak_memory, 50)
    assert use.written_bytes == approx(20 * MIB, abs=1000)
    assert use.read_bytes == approx(20 * MIB, abs=MIB)


@pytest.mark.parametrize("command, threads", [
    (f"{COST} cpu=0.3", 1), (f"{COST} threads=3 cpu=0.1", 3),
    ("for i in $(seq 40); do head -c 2M /dev/zero | : ; awk 'BEGIN { while (i++ < 1e5); }'; done",
     1)], ids=["one thread", "three", "brief children"])
@pytest.mark.slow
def test_waiting_under_a_quota(node, command, threads):
    end = node(cores=0.2).run(command)
    runnable = end.use.cpu_seconds + end.use.wait_seconds
    assert 0.6 * threads < runnable / end.seconds < 1.1 * threads + (0.7 if "awk" in command else 0)


@pytest.mark.slow
def test_a_wait_counts_while_it_lasts_and_sleep_does_not(node):
    head = node()
    asleep = head.run("sleep 0.5")
    assert asleep.use.wait_seconds < 0.2

    # The rival has all the CPU that it wants, so the task gets a turn only now and then.
    cpu = min(os.sched_getaffinity(0))
    head.cluster.host.start("taskset", "-c", cpu, COST, "cpu=3", cgroup=head.cgroup)
    attempt = head.start(f"taskset -c {cpu} chrt --idle 0 {COST} cpu=60")
    head.expect("running", attempt, lambda report: report.seconds > 1.5)
    before, after = head.all("running", attempt)[-3:-1]
    runnable = sum(getattr(after.use, name) - getattr(before.use, name)
                   for name in ("cpu_seconds", "wait_seconds"))
    assert runnable > 0.7 * (after.seconds - before.seconds)
    assert after.use.cpu_seconds + after.use.wait_seconds < after.seconds + 0.05


def test_reports_come_early_never_fall_and_build_a_curve(node):
    head = node(memory=1000 * MIB)
    attempt = head.start(f"{COST} cpu=0.2 until=go hold=80 until=end")
    head.expect("running", attempt, lambda report: report.use.curve)
    early = head.all("running", attempt)
    assert 4 <= len(early) <= 8 and early[0].seconds < 0.5
    head.open()
    grown = head.holding(attempt, 30)
    assert grown.seconds < early[-1].seconds + 0.9
    head.holding(attempt, 78)

    head.peer.close()
    head.welcome()
    head.heard.clear()
    head.send(f"resume {{ attempt: {attempt} }}")
    assert head.expect("running", attempt).use.curve
    head.open("end")
    end = head.end(attempt)
    for name in "cpu_seconds", "wait_seconds", "peak_memory", "read_bytes":
        values = [getattr(report.use, name) for report in [*early, grown, end]]
        assert values == sorted(values)

    curve = end.use.curve
    assert curve.step == 1 and len(curve.all("cpu")) == approx(end.seconds, abs=1)
    assert sum(curve.all("cpu")[:2]) == approx(0.22, abs=0.06)
    assert curve.all("memory")[0] < 30 * MIB and is_about(curve.all("memory")[-1], 80)
    assert early[-1].seconds < end.use.peak_at <= end.seconds


@pytest.mark.slow
def test_thousands_of_sleeping_threads_are_not_read_again_and_again(node):
    def reads():
        return int(Path(f"/proc/{head.worker.pid}/io").read_text().split("syscr:")[1].split()[0])

    def next_report(after):
        return head.expect("running", attempt, lambda report: report.seconds > after.seconds)

    head = node()
    attempt = head.start(f"{COST} idle=1000 sleep=60")
    report = head.expect("running", attempt)
    while (later := next_report(report)).use.cpu_seconds > report.use.cpu_seconds:
        report = later
    before = reads()
    next_report(next_report(later))
    assert reads() - before < 1000


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.slow
def test_a_rank_counts_for_its_own_task(cluster, user, mpi):
    cluster.start_worker("a", slots=2)
    user("mpirun", "--mpi", mpi, "-n", 2, COST, "hold=100", "cpu=0.4", env=mpi_environment())
    attempts = user.json("jobs", "--tasks", 1)["attempts"]
    first, second = sorted(attempts, key=lambda task: task["peak_memory"])
    assert 0.4 < first["cpu_seconds"] < 0.75 and 0.4 < second["cpu_seconds"] < 0.75
    assert is_about(first["peak_memory"], 100) and second["peak_memory"] < 160 * MIB
