"""Attempts that were stopped from outside, in a browser: one that moved, and those of a halt."""
from chromium import assert_passes, start_browser
from harness.dashboard import api
from harness.paths import BUILD
from harness.waiting import wait_for
from work import await_end


def run_job_that_moves(cgroup, monitor):
    group = cgroup(cores=0.2)
    monitor.start_worker("loaded", cgroup=group)
    job = monitor.submit("starved", "--auto", "while [ $VAGUS_ATTEMPT = 1 ]; do :; done")
    wait_for(lambda: api("running"), "its task")
    for _ in range(3):
        monitor.host.start(BUILD / "tests/bin/mimic", 10, 1, 0, cgroup=group)
    monitor.start_worker("spare", slots=3)
    return await_end(job)["id"]


def test_a_move_and_a_halt(cgroup, monitor):
    monitor.start_with_dispatcher()
    moved = run_job_that_moves(cgroup, monitor)
    halted = await_end(monitor.submit(
        "halted", "--nodes", "spare", "--array", "1-3", "--halt", "now,fail=1",
        "touch {}; [ {} = 1 ] || exec sleep 600; until [ -e 2 -a -e 3 ]; do sleep 0.05; done; false"
    ))["id"]
    monitor.dispatcher.stop()
    monitor.gmetad.stop()
    monitor.start_with_dispatcher()
    assert_passes(start_browser(monitor, "stopped", MOVED=moved, HALTED=halted))
