"""Pools whose allocations are refused, fail or end, and whose head restarts."""
import signal
import time

import pytest

from harness.processes import live_processes
from harness.slurm import LARGE
from harness.user import held
from harness.waiting import wait_for
from pooling import pool_jobs, pools, wait_for_why, wait_until_all_is_given_back


def test_a_refusal_backs_off_and_shows_slurms_words(owner, slurm):
    slurm.ask("scontrol", "update", "partitionname=main", "state=drain")
    owner("pool", "add", "slurm")
    job = owner.submit("--array", "1-50", "true")
    wait_for_why(owner, job, "Required partition not available")
    assert "the pause between tries is 5" in pools(owner)["slurm"]["status"]
    first_seen = time.monotonic()
    wait_for_why(owner, job, "the pause between tries is 10")
    tries = slurm.controller.log.count("_slurm_rpc_submit_batch_job: Required partition")
    assert 2 <= tries <= 2 + (time.monotonic() - first_seen) // 10

    slurm.ask("scontrol", "update", "partitionname=main", "state=up")
    owner("wait", job)
    wait_for(lambda: not pools(owner)["slurm"]["status"], "the complaint to go")


def test_a_queue_that_cannot_be_read_is_reported_until_it_can(owner, programs, home):
    owner.cluster.host.run("env", f"PATH={home}", programs / "vagus", "pool", "add", "slurm",
                           "--dir", owner.cluster.folder)
    wait_for(lambda: "squeue" in pools(owner)["slurm"]["status"], "a complaint")
    assert pools(owner)["slurm"]["status"].startswith("Slurm's queue cannot be read")
    (home / "squeue").symlink_to("/usr/bin/squeue")
    wait_for(lambda: not pools(owner)["slurm"]["status"], "the complaint to go")


def test_a_failing_allocation_backs_off_and_shows_its_log(owner, slurm):
    owner("pool", "add", "slurm", "--head", "login:9", "--backlog", 1)
    job = owner.submit("true")
    wait_for_why(owner, job, "ended before a node had joined: FAILED")
    assert "Connection refused" in owner("why", job).stdout
    assert "the pause between tries is" in pools(owner)["slurm"]["status"]
    owner("pool", "remove", "slurm")
    wait_for(lambda: not pools(owner), "the pool to go")
    wait_for_why(owner, job, "no node with slots has joined")


def test_a_restarted_dispatcher_finds_its_allocations_again(owner, slurm):
    owner("pool", "add", "slurm", "--max", 2, "--idle", 1, "--", "--nodelist", LARGE, "-c3")
    job = owner.submit(f"echo {{}} >>starts; {held()}", ":::", *"abcdefg")
    owner.running(3)
    wait_for(lambda: sorted(slurm.jobs().values()) == ["PENDING", "RUNNING"], "a second request")
    [dispatcher] = [pid for pid, command in live_processes().items()
                    if command.startswith("vagus-dispatcher")]
    owner.cluster.host.run("kill", f"-{signal.SIGKILL}", dispatcher)
    owner.cluster.supervisor.wait_for_log("starting it again")
    wait_for(lambda: "is PENDING" in owner.cluster.vagus("pool", check=False).stdout,
             "the pool to be back")
    owner.open()
    owner("wait", job)
    assert sorted((owner.folder / "starts").read_text().split()) == list("abcdefg")
    wait_until_all_is_given_back(owner, slurm)
    assert len(pool_jobs(slurm)) == 2


@pytest.mark.parametrize("ending", ["{}", "--signal=USR1 {}", "--signal=KILL {}.0"])
def test_work_goes_on_when_slurm_ends_an_allocation(owner, slurm, ending):
    owner("pool", "add", "slurm", "--max", 1)
    job = owner.submit(f"echo started >>starts; {held()}")
    owner.read_line("starts")
    [first] = slurm.jobs()
    slurm.ask("scancel", *ending.format(first).split())
    wait_for(lambda: (owner.folder / "starts").read_text() == "started\n" * 2, "a second start", 60)
    owner.open()
    owner("wait", job)
    assert first not in slurm.jobs() and list(owner.cluster.nodes()) == ["slurm-1-0"]
    assert f"allocation {first} ended soon after a node had joined" in owner.cluster.supervisor.log
    assert "USR1" not in ending or "lost slurm-1-0" not in owner.cluster.supervisor.log


@pytest.mark.slow
def test_allocations_that_keep_dying_are_asked_for_ever_more_rarely(owner):
    owner("pool", "add", "slurm")
    job = owner.submit(f"/usr/bin/scancel --user=first; {held()}")
    for pause in 5, 10, 20:
        wait_for_why(owner, job, f"the pause between tries is {pause}s")


@pytest.mark.slow
def test_a_node_leaves_before_the_time_limit_and_another_takes_over(owner, slurm):
    owner("pool", "add", "slurm", "--max", 1, "--", "--time=1")
    job = owner.submit(f"echo started >>starts; {held()}")
    wait_for(lambda: (owner.folder / "starts").read_text() == "started\n" * 2, "a second start",
             120)
    assert len(pool_jobs(slurm, "completed")) == 1
    owner.open()
    owner("wait", job)
    assert "warning" not in owner.cluster.supervisor.log
