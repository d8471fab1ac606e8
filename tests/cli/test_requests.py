"""The options of a job reach the dispatcher, and `vagus jobs JOB` shows them."""
import re

import pytest

from harness.user import held


def shown(user, job):
    lines = user("jobs", job).stdout.split("\n\n")[0].splitlines()
    return dict(re.split(r"  +", line, maxsplit=1) for line in lines)


def test_all_that_was_submitted_is_shown(user):
    first = user.submit("--nodes", "a,b", held())
    (user.folder / "data").touch()
    job = user.submit("--after", first, "--weights", "a=2,b=1", "--cpus", 2,
                      "--mem", "64M", "--require", "load_one<9", "--retries", 3, "-j", 5,
                      "--timeout", "1h", "--cpu-time", 90, "--signal", "sigusr1@2m", "--grace", 15,
                      "--halt", "soon,fail=12.5%", "--auto", "--speculate", "--stage", "data",
                      "true")
    assert {"Folder": str(user.folder), "Staged": "data", "After": str(first),
            "Weights": "a=2, b=1", "Requires": "load_one<9", "Retries": "3", "At once": "5",
            "Halt": "soon,fail=12.5%", "Options": "--auto --speculate", "CPU time limit": "1m30s",
            "Signal": "USR1@120", "Grace": "15s", "CPUs a task": "2 asked",
            "Memory a task": "64M asked", "Time a task": "1h00m allowed",
            }.items() <= shown(user, job).items()
    assert shown(user, first)["Nodes"] == "a, b"
    assert not {"After", "Options", "Retries", "Signal", "Grace"} & set(shown(user, first))


def test_a_script_may_hold_the_options(user):
    script = "#!/bin/sh\n#VAGUS --auto --signal HUP@0.5 --grace 0\ntrue\n"
    job = user.json("jobs", user.submit(input=script))
    assert (job["auto"], job["signal"], job["script"]) == (True, "HUP@0.5", script)
    assert 0 < job["grace"] < 0.01


def test_a_gang_takes_them(user):
    user("launch", "-n", 1, "--auto", "--signal", "USR2@1", "--grace", "1m", "true")
    job = user.json("jobs", "--tasks")
    assert (job["kind"], job["auto"], job["signal"], job["grace"]) == ("gang", True, "USR2@1", 60)


@pytest.mark.parametrize("options, complaint", [
    ("--auto --no-rerun", "--no-rerun forbids"),
    ("--signal USR1", "SIGNAL@TIME"),
    ("--signal BELL@5", '"BELL" is not a signal'),
    ("--signal KILL@5", "that a task can catch"),
    ("--signal USR1@soon", "not a length of time"),
    ("--signal USR1@1m --timeout 60", "give a shorter time"),
    ("--grace -1", "--grace: "),
])
def test_a_wrong_option_is_refused(user, options, complaint):
    for command in "run", "submit":
        assert complaint in user(command, *options.split(), "echo", ":::", 1, status=2).stderr


@pytest.mark.parametrize("source", ["words", "pipe"])
def test_auto_starts_with_the_largest_file_at_the_end_of_a_long_list(user, source):
    for name, size in dict(small=10, large=1 << 30).items():
        with open(user.folder / name, "wb") as file:
            file.truncate(size)
    names = ["small"] * 10000 + ["large"]
    words, lines = ([":::", *names], "") if source == "words" else ([], "\n".join(names))
    result = user("run", "--auto", "--name", source, "-j", 1, "--halt", "now,done=1", "echo",
                  *words, input=lines)
    assert result.stdout.split()[0] == "large"


def test_auto_does_not_wait_for_a_pipe_that_stays_open(user):
    user.cluster.host.run(
        "sh", "-c", f"(echo go; {held()}) | {user.cluster.programs}/vagus run --auto touch",
        cwd=user.folder, env=user.cluster.environment)
    assert user.json("jobs", "--tasks")["succeeded"] == 1
