"""Output goes after --keep-output and the job after --keep, but neither when the clock steps."""
import os
import signal

import pytest

from harness.user import held
from harness.waiting import wait_for
from jobs import history, wait_for_the_history
from preload import preloading

MONTH = 30 * 24 * 3600


def spools(cluster):
    return [int(path.name) for path in (cluster.folder / "spool").iterdir()]


def test_output_goes_and_the_job_stays(cluster, user):
    dispatcher = cluster.start_dispatcher("--keep-output", "1s", metrics=False)
    cluster.start_worker("a", slots=2)
    running = user.submit(f"echo early; {held()}")
    user("run", "echo whole; exit", ":::", 0, 3, status=1)
    live = user.submit("--wait", "echo live")
    wait_for(lambda: spools(cluster) == [running], "the output to go")

    dispatcher.stop()
    cluster.start_dispatcher(metrics=False)
    assert [state for _, state, _ in sorted(history(user, 2))] == ["failed", "succeeded"]
    for result in user("attach", 2, status=1), user("logs", live):
        assert result.stdout == "" and "output" in result.stderr
    assert user.lines("logs", running) == ["early"]


def test_then_the_job_goes_and_its_number_is_not_used_again(cluster, user):
    dispatcher = cluster.start_dispatcher("--keep", "1s", metrics=False)
    cluster.start_worker("a", slots=2)
    running = user.submit(held())
    ended = user.submit("--wait", "echo printed")
    wait_for(lambda: [job["id"] for job in user.json("jobs", "--all")] == [running], "one to go")
    wait_for(lambda: not spools(cluster), "its output to go too")
    assert str(ended) in user("logs", ended, status=2).stderr

    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    assert user.submit("true") == ended + 1


@pytest.mark.parametrize("restart", [False, True], ids=["running", "across a restart"])
@pytest.mark.parametrize("step", [MONTH, -MONTH], ids=["ahead", "behind"])
def test_a_clock_that_is_a_month_wrong_for_a_while_loses_nothing(cluster, user, step, restart):
    skew = user.folder / "skew"
    skew.touch()

    def start():
        return cluster.start_dispatcher(metrics=False,
                                        entrance=preloading("skew_clock", SKEW_FILE=skew))

    os.truncate(skew, MONTH)
    dispatcher = start()
    cluster.start_worker("a")
    jobs = [user.submit("--wait", "echo kept")]
    for seconds in MONTH + step, MONTH:
        if restart:
            dispatcher.stop()
        os.truncate(skew, seconds)
        if restart:
            dispatcher = start()
        jobs.append(user.submit("--wait", "sleep 1; echo kept"))
        assert [user.lines("logs", job) for job in jobs] == len(jobs) * [["kept"]]
        wait_for_the_history(user)
    assert [user.lines("logs", job) for job in jobs] == 3 * [["kept"]]
