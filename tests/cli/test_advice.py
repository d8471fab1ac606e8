"""What `vagus ps` and `vagus jobs JOB` say of the use of real programs."""
import os
import re

from harness.costs import MEBIBYTE, burns, holds, python
from harness.user import held
from harness.waiting import wait_for

ONE_CORE = f"taskset -c {min(os.sched_getaffinity(0))}"


def advice_on(user, *arguments, status=0):
    user("run", *arguments, status=status)
    job = user.json("jobs", "--tasks")
    for line in job["advice"]:
        assert f"\n  {line}\n" in user("jobs", job["id"]).stdout
    return "\n".join(job["advice"])


def test_ps_shows_cpu_and_memory_now(user):
    user.submit("--name", "large", holds(60, "go"))
    user.submit("--name", "busy", burns(60))

    def settled():
        tasks = {task["name"]: task for task in user.running(2)}
        return (tasks["large"]["memory"] or 0) > 60 * MEBIBYTE and tasks["large"]["cpu"] < 0.1 and \
            (tasks["busy"]["cpu"] or 0) > 0.1 and tasks["busy"]["memory"] < 30 * MEBIBYTE

    wait_for(settled, "one task to hold memory and the other to compute")
    heading, large, _ = (line.split() for line in user.lines("ps"))
    assert re.fullmatch(r"[67]\dM", large[heading.index("MEMORY")])
    assert re.fullmatch(r"\d+%", large[heading.index("%CPU")])


def test_a_starved_task_is_named(user):
    rivals = [user.cluster.host.start("sh", "-c", f"exec {ONE_CORE} timeout 30 {burns(30)}")
              for _ in range(3)]
    job = user.submit(f"{ONE_CORE} nice -n 19 {burns(30)}")
    try:
        wait_for(lambda: re.search(r"STATE.*\n.* starved ", user("ps").stdout), "a starved task")
        # The advice goes by the whole attempt, which may have begun before its rivals.
        wait_for(lambda: re.search(r"task 1 on [ab] was starved .* --auto",
                                   user("jobs", job).stdout), "the advice")
    finally:
        for rival in rivals:
            rival.send(15)


def test_memory(user):
    advice = advice_on(user, "--mem", "1G", "-N0", holds(50), ":::", 1)
    [(used, enough)] = re.findall(r"asked for 1.0G, the largest used (\d+)M; --mem (\d+)M", advice)
    assert 50 <= int(used) < 70 and int(used) < int(enough) < 90
    assert "--mem" not in advice_on(user, "--mem", "90M", "-N0", holds(50), ":::", 1)


def test_cpus_that_stay_idle(user):
    assert re.search(r"asked for 2 CPUs, the busiest used [01]\.\d; give --cpus 1",
                     advice_on(user, "--cpus", 2, "-N0", burns(0.4), ":::", 1))


def test_more_threads_than_cpus(user):
    advice = advice_on(user, "-N0", f"for _ in 1 2 3 4; do {burns(0.3)} & done; wait", ":::", 1)
    assert re.search(r"1 CPU, but a task kept \S+ threads busy; give --cpus \d, or --auto", advice)


def test_tasks_that_wait(user):
    assert re.search("mostly wait.*--auto", advice_on(user, "sleep", ":::", 0.5, 0.5))
    assert advice_on(user, "--auto", "sleep", ":::", 0.5, 0.5) == ""


def test_time(user):
    assert "asked for 1h00m, the longest took" in \
        advice_on(user, "--timeout", "1h", "true", ":::", 1)
    assert "asked for 0.2s, and 1 attempt ran out of time" in \
        advice_on(user, "--timeout", 0.2, "sleep", ":::", 60, status=1)
    assert advice_on(user, "true", ":::", 1, 2) == ""


def test_each_attempt_s_use_and_curve(user):
    writes = python("import os\nos.write(os.open('out', os.O_CREAT | os.O_WRONLY | os.O_SYNC), "
                    "b'x' * (20 << 20))")
    job = user.submit(f"{burns(0.3)}; {writes}; {held()}")
    wait_for(lambda: (user.folder / "out").stat().st_size == 20 * MEBIBYTE and
             user.json("jobs", f"{job}.1")["attempts"][0]["curve"], "a curve")
    user.open()
    user("wait", job)
    heading, row = (line.split() for line in user.lines("jobs", "--tasks", job)[-2:])
    assert float(row[heading.index("CPU")].rstrip("s")) >= 0.3
    assert row[heading.index("WRITTEN")] == "20M"
    assert re.search(r"CPU +[▁-█]+  up to \S+ cores\n  Memory +[▁-█]+  up to \S+[KM]\n",
                     user("jobs", f"{job}.1").stdout)
    assert "no task 9" in user("jobs", f"{job}.9", status=2).stderr
