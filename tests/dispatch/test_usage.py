"""`vagus usage` agrees with the attempts that jobs list, wherever the jobs are."""
import csv
import io
import re
import signal

import pytest

from harness.costs import burns, holds
from harness.user import held
from harness.waiting import wait_for
from jobs import attempts, wait_for_the_history
from queries import answer

SECONDS = "cpu_seconds", "wait_seconds"
BYTES = "read_bytes", "written_bytes"


@pytest.fixture
def restart(cluster):
    """Starts two nodes, and gives a function that kills the dispatcher and starts it again."""
    def again():
        dispatcher.stop(signal.SIGKILL)
        cluster.start_dispatcher(metrics=False)

    dispatcher = cluster.start_dispatcher(metrics=False)
    for name in "ab":
        cluster.start_worker(name, slots=2)
    return again


def near(seconds):
    return pytest.approx(sum(seconds), abs=0.01)


def expected(listed, since=0, until=1e10):
    parts = [(each, (min(each["start"] + each["seconds"], until) - max(each["start"], since))
              / each["seconds"]) for each in listed]
    parts = [(each, part) for each, part in parts if part > 0]
    return {
        "jobs": len({each["job"] for each, _ in parts}), "attempts": len(parts),
        "peak_memory": max(each["peak_memory"] for each, _ in parts),
        "slot_seconds": near(each["seconds"] * each["slots"] * part for each, part in parts),
        **{key: near(each[key] * part for each, part in parts) for key in SECONDS},
        **{key: pytest.approx(sum(each[key] * part for each, part in parts), rel=0.01, abs=1)
           for key in BYTES}}


def figures(row):
    return {key: row[key] for key
            in ("jobs", "attempts", "peak_memory", "slot_seconds", *SECONDS, *BYTES)}


def test_any_period_in_the_state_and_in_the_history(user, restart):
    """The job is larger than a block of the history, and its last task keeps it in the state."""
    def check():
        for since, until in periods:
            report = user.json("usage", "--by", "node", "--since", since, "--until", until)
            assert figures(report["total"]) == expected(listed, since, until)
            for row in report["rows"]:
                assert figures(row) == expected(
                    [each for each in listed if each["node"] == row["node"]], since, until)

    user.submit("--nodes", "a", "--cpus", 2, "--wait", burns(0.3))
    (user.folder / "list").write_text("true\n" * 4300 + held() + "\n")
    run = user.start("run", "::::", "list")
    wait_for(lambda: user.json("jobs")[0]["succeeded"] == 4300 if user.json("jobs") else False,
             "the short tasks", 120)
    wait_for(lambda: user.json("usage")["total"]["attempts"] == 4302, "the last task to count")
    run.send(signal.SIGSTOP)
    user.open()
    user("wait")
    listed = attempts(user, 1) + attempts(user, 2)
    middle = [each["start"] + each["seconds"] / 2 for each in listed]
    periods = [(1, 1e10), (middle[0], middle[2000]), (middle[2000], middle[4200]),
               (middle[0], 1e10), (middle[0] - 0.05, middle[0] + 0.05)]
    check()
    run.send(signal.SIGCONT)
    assert run.wait() == 0
    wait_for_the_history(user)
    restart()
    check()


def test_jobs_count_once_on_their_way_to_the_history(cluster, user, restart):
    def stored():
        total = answer(cluster, op="usage")["total"]
        assert (total["jobs"], total["attempts"]) == (6, 6)
        return sum(b"job-4" in path.read_bytes() for path in cluster.folder.glob("history.db*"))

    user.submit(held())
    user.running(1)
    for number in range(5):
        user.submit("--wait", "--name", f"job-{number}", "true")
    wait_for(stored, "the jobs to move")
    wait_for_the_history(user)
    assert stored()


def test_groups_filters_and_formats(user, restart):
    def rows(*arguments):
        return [(*(row[key] for key in ("name", "node") if key in row), row["jobs"],
                 row["attempts"], row["failed"]) for row in user.json("usage", *arguments)["rows"]]

    formula = '=1+"2",\x1b[2J'
    user("run", "--name", "busy", "--nodes", "a", "-N0", burns(0.2), ":::", 1, 2)
    user("run", "--name", "busy", "--nodes", "b", "--retries", 1, "false", ":::", 1, status=1)
    user("exec", "--name", formula, "true")
    for _ in "state", "history":
        assert rows() == rows("--mine", "--since", "yesterday") == [(3, 6, 2)]
        assert rows("--by", "name") == [("busy", 2, 4, 2), (formula, 1, 2, 0)]
        assert rows("--by", "node,name", "--name", "busy") == [("busy", "a", 1, 2, 0),
                                                               ("busy", "b", 1, 2, 2)]
        assert rows("--node", "b") == [(2, 3, 2)]
        assert rows("--user", "nobody") == rows("--until", "1 hour ago") == []
        wait_for_the_history(user)

    busy, other = csv.DictReader(io.StringIO(user("usage", "--by", "name", "--csv").stdout))
    assert (other["name"], other["slot_seconds"], other["efficiency"]) == (f"'{formula}", "0", "")
    assert float(busy["cpu_seconds"]) >= 0.4 and float(busy["efficiency"]) == pytest.approx(
        float(busy["cpu_seconds"]) / float(busy["slot_seconds"]), abs=0.01)
    table = user("usage", "--by", "name").stdout
    assert re.match(r"NAME +JOBS +ATTEMPTS.*\nbusy +2 +4 .*\n=1.*\n\(total\) +3 +6 ", table)
    assert "\x1b" not in table


def test_a_wrong_call(user, restart):
    for arguments, complaint in [("--by queue", '"queue" is not user, name or node'),
                                 ("--since soon", '--since: "soon" is no time'),
                                 ("--since 1h --until 2h", "must start before it ends"),
                                 ("--user=", "--user: it is empty"),
                                 ("--csv --json", "not both"), ("12", "unexpected argument")]:
        assert complaint in user("usage", *arguments.split(), status=2).stderr


def test_measures_curves_and_loads_outlast_a_restart_and_the_move(user, restart):
    """The last task keeps the job in the journal over the restart."""
    def described():
        details = user.json("jobs", "--tasks", job)
        [first] = (each for each in details["attempts"] if each["task"] == 1)
        return first, details["nodes"][0]["samples"]

    job = user.submit("--nodes", "a", "--mem", "1G", "--array", "1-2",
                      f"mkdir {{}}; cd {{}}; {holds(40, 'go')}")
    wait_for(lambda: described()[0]["curve"] if attempts(user, job) else None, "a curve")
    user.open("1/go")
    wait_for(lambda: described()[0]["state"] == "succeeded", "the first task's end")
    first, samples = described()
    assert first["peak_memory"] > 40 << 20 and first["curve"] and samples
    user("cancel", user.submit("--require", "absent>0", "true"))  # returns once all is synced
    restart()
    assert described()[0] == first and described()[1][:len(samples)] == samples

    user.open("2/go")
    user("wait", job)
    before = user.json("jobs", "--tasks", job)
    wait_for_the_history(user)
    assert user.json("jobs", "--tasks", job) == before
    assert before["advice"][0].startswith("asked for 1.0G, the largest used 4")


def test_paths_are_the_owner_s_and_figures_everyone_s(users, user, restart):
    first, second = users
    job = first.submit("--wait", input="#!/bin/sh\necho private\n")
    for _ in "state", "history":
        own, foreign = (person.json("jobs", job) for person in users)
        assert own["folder"] == str(first.folder) and "private" in own["script"]
        assert (foreign["folder"], foreign["script"], foreign["staged"]) == (None, None, None)
        assert foreign["use"] == own["use"]
        assert [row["user"] for row in second.json("usage")["rows"]] == ["first"]
        wait_for_the_history(user)
