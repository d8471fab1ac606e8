"""Who ends when memory runs out, and what is said of it."""
import signal
from pathlib import Path

import pytest

from harness.waiting import wait_for
from played_head import COST, EXITED, GAVE_WAY, MIB, OUT_OF_MEMORY, SIGNALLED

NODE = 400 * MIB


def test_a_kill_of_any_process_at_its_own_limit_ends_the_task(cgroup, head):
    head.start_worker(cgroup=cgroup())
    for rest in "", "; sleep 60":
        end = head.run(f"head -c 100M /dev/zero | tail -n 1 | wc -c{rest}", f"memory: {30 * MIB}")
        assert (end.outcome, end.code) == (OUT_OF_MEMORY, signal.SIGKILL)
        assert 25 * MIB < end.use.peak_memory <= 30 * MIB and end.seconds < 10
    assert head.run("head -c 100M /dev/zero > file", f"memory: {30 * MIB}").outcome == EXITED


def test_of_several_hungry_tasks_one_survives(node):
    head = node(memory=NODE)
    attempts = [head.start(f"{COST} until=go grow=250 sleep=0.5") for _ in range(3)]
    head.expect("started", attempts[-1])
    head.open()
    ends = sorted((head.end(attempt) for attempt in attempts), key=lambda end: end.outcome)
    assert [end.outcome for end in ends] == [EXITED, GAVE_WAY, GAVE_WAY]
    assert all(end.use.peak_memory > 60 * MIB for end in ends)


@pytest.mark.slow
def test_the_youngest_without_a_request_gives_way_to_the_owner(node):
    head = node(memory=NODE)
    attempts = []
    for spec in "", "", f"memory: {150 * MIB}":
        attempts.append(head.start(f"{COST} hold=80 until=go", spec))
        head.holding(attempts[-1], 78)
    slowly = ["hold=1", "sleep=0.02"] * 80
    owner = head.cluster.host.start(COST, "hold=85", *slowly, cgroup=head.cgroup)
    end = head.end(attempts[1])
    assert (end.outcome, end.code) == (GAVE_WAY, signal.SIGKILL)
    assert 78 * MIB < end.use.peak_memory < 110 * MIB
    assert owner.wait() == 0 and "gives way" in head.worker.log
    head.open()
    assert [head.end(attempts[i]).outcome for i in (0, 2)] == [EXITED, EXITED]


@pytest.mark.slow
def test_page_cache_is_no_shortage(node):
    head = node(memory=150 * MIB)
    head.use(f"{COST} hold=40 until=go & head -c 300M /dev/zero > file; touch go; wait")


@pytest.mark.parametrize("shape", ["exec {}", "{} | cat", "{} | cat; sleep 60"])
def test_a_kill_by_the_kernel_is_recognised(node, shape):
    head = node(memory=NODE)
    bystander = head.start(f"{COST} hold=20 until=end")
    hog = head.start(shape.format(f"{COST} hold=100 until=go hold=600"))
    head.holding(hog, 98)
    head.holding(bystander, 18)
    pid = head.expect("started", hog).pid
    assert Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"

    head.worker.send(signal.SIGSTOP)  # so that it cannot come first
    head.open()
    wait_for(lambda: head.cgroup.memory_kills() > 0, "the kernel to kill")
    head.worker.send(signal.SIGCONT)
    end = head.end(hog)
    assert end.outcome == GAVE_WAY and end.seconds < 20
    if head.info.memory_enforced or "sleep" not in shape:
        assert end.use.peak_memory > 300 * MIB
    head.open("end")
    assert head.end(bystander).outcome == EXITED


def test_a_users_own_kill_is_not_giving_way(node):
    head = node(memory=NODE)
    end = head.run("kill -9 $$")
    assert (end.outcome, end.code) == (SIGNALLED, signal.SIGKILL)
    end = head.run(f"timeout -s KILL 0.5 {COST} hold=250 sleep=60 | cat")
    assert end.outcome == EXITED


@pytest.mark.slow
def test_tasks_too_large_to_share_a_node_all_succeed(cgroup, cluster, user):
    cluster.start_worker("a", slots=3, cgroup=cgroup(memory=NODE))
    printed = user.lines("run", f"{COST} hold=250 sleep=0.2; echo {{}}", ":::", *range(5))
    assert sorted(printed) == list("01234")
