"""The batch queue: submit, jobs, logs, wait, cancel and why."""
import os

import pytest

from harness.waiting import wait_for
from harness.user import held, is_alive


def output_of(user, job):
    user("wait", job)
    return sorted(user.lines("logs", job))


def test_a_script_is_copied_when_it_is_submitted(user):
    script = user.folder / "job.sh"
    script.write_text('#!/bin/sh\nprintf "<%s>" "$@"; echo\n')
    gate = user.submit(held())
    job = user.submit("--after", gate, "job.sh", "a b", "$HOME", "{}")
    script.write_text("echo changed\n")
    user.open()
    assert output_of(user, job) == ["<a b><$HOME><{}>"]
    assert user.json("jobs", job)["name"] == "job.sh"


@pytest.mark.parametrize("content", [
    b"echo hello\n", b"\xef\xbb\xbf#!/bin/sh\r\nif true; then\r\n  echo hello\r\nfi\r\n",
    b"#!/bin/sh\r# A comment\recho hello\r", b"echo 'hel\rlo' | tr -d '\r'\n",
    b"#!/usr/bin/env perl\nprint qq(hello\\n)"], ids=["plain", "windows", "cr", "data", "perl"])
def test_a_script_runs_from_a_file_or_from_standard_input(user, content):
    (user.folder / "job.txt").write_bytes(content)
    assert output_of(user, user.submit("job.txt")) == ["hello"]
    assert output_of(user, user.submit(input=content, text=False)) == ["hello"]


def test_a_script_may_hold_options_which_the_command_line_overrides(user):
    (user.folder / "job.sh").write_text(
        "#!/bin/sh\r\n# A comment\r\n\r\n#VAGUS --array 3-4 --cpus=2  # it's two\r\n"
        "#vagus --name 'run #7'\r\necho $VAGUS_TASK $OMP_NUM_THREADS\r\n#VAGUS --too-late\r\n",
        newline="")
    job = user.submit("job.sh")
    assert output_of(user, job) == ["3 2", "4 2"]
    assert user.json("jobs", job)["name"] == "run #7"
    assert output_of(user, user.submit("--cpus", "1", "--array", "9", "job.sh")) == ["9 1"]


@pytest.mark.parametrize("line, option", [
    ("--nodes a", "--nodes=b"), ("--weights a=9", "--weights=b=1"),
    ("--nodes b --after 987654", "--after={}")])
def test_a_list_on_the_command_line_replaces_that_of_the_script(user, line, option):
    option = option.format(user.submit("true"))
    job = user.submit("--policy", "static", "--array", "1-4", option,
                      input=f"#VAGUS {line}\necho $VAGUS_NODE\n")
    assert output_of(user, job) == ["b"] * 4


def test_resources_on_the_command_line_replace_those_of_the_script(user):
    result = user("submit", "--wait", "--use=gpu=2", input="#VAGUS --use gpu=1\ntrue\n", status=2)
    assert "it has 0 gpu" in result.stderr


@pytest.mark.parametrize("line, message", [("--mem lots", '--mem: "lots"'), ("cpus 2", '"cpus" is'),
                                           ("--require load<1", "line 2: ")])
def test_a_wrong_option_in_a_script_is_refused(user, line, message):
    result = user("submit", input=f"#!/bin/sh\n#VAGUS {line}\ntrue\n", status=2)
    assert f"#VAGUS in the script: {message}" in result.stderr


def test_a_mistyped_script_is_reported_when_it_is_submitted(user):
    (user.folder / "bin").mkdir()
    (user.folder / "bin" / "tool.sh").touch(0o755)
    path = {"PATH": f"{os.environ['PATH']}::{user.folder}/bin"}
    assert "there is no file jbo.sh here" in user("submit", "jbo.sh", env=path).stderr
    for command in "tool.sh", "true", "/bin/true", "ls ./x":
        assert user("submit", command, env=path).stderr == ""


def test_a_script_gets_each_argument_of_a_list(user):
    (user.folder / "job.sh").write_text('echo "$#" "$@"')
    assert output_of(user, user.submit("job.sh", "-v", ":::", "a b", "c")) == ["2 -v a b", "2 -v c"]
    assert "no placeholders" in user("submit", "job.sh", "{.}", ":::", "a", status=2).stderr


def test_a_command_may_name_the_columns_of_a_table(user):
    job = user.submit("--header", ":", "echo {to} {from}", "::::", "-", input="from\tto\na\tb\n")
    assert output_of(user, job) == ["b a"]


def test_a_lone_command_keeps_its_braces(user):
    assert output_of(user, user.submit("find / -maxdepth 0 -exec echo {} ';'")) == ["/"]


def test_an_array_numbers_its_tasks(user):
    job = user.submit("--array", "0-4:2,9", "echo $VAGUS_TASK")
    assert output_of(user, job) == ["0", "2", "4", "9"]
    assert user.lines("logs", f"{job}.4") == ["4"]
    assert sorted(user.lines("logs", "--tag", job)) == ["0\t0", "2\t2", "4\t4", "9\t9"]
    assert output_of(user, user.submit("--array", "7-8", "echo seed={}")) == ["seed=7", "seed=8"]


def test_an_array_can_be_throttled(user):
    job = user.submit("--array", "1-6%2", held())
    user.running(2)
    assert user.json("jobs", job)["waiting"] == 4


def test_a_job_after_a_failure_never_runs(user):
    first = user.submit(f"{held()}; exit 1")
    second = user.submit("--after", first, "touch ran")
    assert f"job {first}" in user("why", second).stdout
    user.open()
    assert "exit code 1" in user("logs", "-f", first).stderr
    user("wait", first, status=1)
    assert "cannot run" in user("wait", second, status=2).stderr
    assert not (user.folder / "ran").exists()


def test_a_higher_priority_goes_first(user):
    whole_node = ["--nodes", "a", "--cpus", "2"]
    user.submit(*whole_node, held())
    user.running(1)
    for priority in 0, 5, -3, 2:
        user.submit(*whole_node, "--priority", priority, f"echo {priority} >> order")
    user.open()
    user("wait")
    assert (user.folder / "order").read_text().split() == ["5", "2", "0", "-3"]


def test_cpu_time_ends_a_busy_task(user):
    result = user("submit", "--wait", "--cpu-time", "1", "--timeout", "100", "while :; do :; done",
                  status=1)
    assert "CPU time limit" in user("jobs", "--tasks", int(result.stdout)).stdout


def test_logs_prints_what_there_is_and_follows_the_rest(user):
    job = user.submit(f"echo early; echo trouble >&2; {held()}; echo late")
    wait_for(lambda: user("logs", job).stderr == "trouble\n", "the first error")
    wait_for(lambda: user.lines("logs") == ["early"], "the first output")
    follower = user.start("logs", "-f", job)
    follower.wait_for_log("early")
    user.open()
    assert follower.wait() == 0
    assert sorted(follower.log.split()) == ["early", "late", "trouble"]


def test_wait_gives_up_in_time_and_leaves_the_job(user):
    job = user.submit(held())
    assert "it goes on" in user("wait", "--timeout", "100ms", job, status=124).stderr
    user.open()
    user("wait", job)


def test_cancel_ends_one_task_or_the_whole_job(user):
    job = user.submit("--array", "1-3%2", "sleep 600 & echo $! > {}; wait")
    first, second = user.read_line("1"), user.read_line("2")
    user("cancel", f"{job}.1")
    third = user.read_line("3")
    wait_for(lambda: not is_alive(first), "the cancelled task's child to end")
    assert is_alive(second)
    user("cancel", job)
    assert f"job {job} was cancelled by root" in user("wait", job, status=1).stderr
    wait_for(lambda: not is_alive(second) and not is_alive(third), "the other children to end")


def test_a_submission_that_fails_leaves_no_job_behind(user):
    half = "x" * 70_000
    result = user("submit", "true", ":::", "short", half, ":::", half, status=2)
    assert result.stdout == "" and "over the limit" in result.stderr
    wait_for(lambda: user.json("jobs") == [], "an empty queue")


def test_jobs_lists_and_describes(user):
    ended = user.submit("--name", "over", "--nodes", "b", "exit {}", ":::", 0, 0, 3)
    user("wait", ended, status=1)
    going = user.submit("--name", "going", held())
    user.running(1)
    assert [job["id"] for job in user.json("jobs")] == [going]
    assert user.json("jobs", "--all", "--user", "nobody") == []
    newest = user("jobs", "--all", "--mine", "--limit", "2")
    assert [line.split()[:7] for line in newest.stdout.splitlines()] == [
        ["JOB", "USER", "NAME", "STATE", "DONE", "RUNNING", "FAILED"],
        [str(going), "root", "going", "running", "0/1", "1", "0"],
        [str(ended), "root", "over", "failed", "3/3", "0", "1"]]
    assert "--limit shows more" in user("jobs", "--all", "--limit", "1").stderr

    described = [" ".join(line.split()) for line in user.lines("jobs", "--tasks", ended)]
    assert {"Command exit {}", "State failed", "Tasks 3, 2 succeeded, 1 failed"} <= set(described)
    assert not any(line.startswith("Time left") for line in described)
    assert any(line.startswith("b 3 1 ") for line in described)
    assert any(line.startswith(f"{ended}.3 b failed") and line.endswith("exit code 3")
               for line in described)


def test_jobs_filters(user):
    def listed(*options):
        return [job["id"] for job in user.json("jobs", *options)]

    name = "filtré, with a name so long that the dispatcher keeps only its start"
    done, failed = (user.submit("--name", name, code) for code in ("true", "false"))
    user("wait", done, failed, status=1)
    running = user.submit("--name", name, held())
    waiting, cancelled = (user.submit("--name", name, "--after", running, "true") for _ in "ab")
    other = user.submit("--name", "filtré", "--after", running, "true")
    user("cancel", cancelled)
    user("wait", cancelled, status=1)
    user.running(1)

    for state, job in dict(done=done, failed=failed, Running=running, WAITING=waiting,
                           cancelled=cancelled).items():
        assert listed("--name", name, "--state", state) == [job]
    assert listed("--name", name) == [waiting, running]
    assert listed("--name", "filtré", "--all") == [other]
    assert listed("--name", name, "--all", "--mine", "--before", running) == [failed, done]
    assert listed("--name", name, "--user", "nobody") == listed("--all", "--before", 1) == []
    assert user.lines("jobs", "--name", "nothing")[0].startswith("JOB")

    assert user("jobs", "--limit", 3).stderr == ""
    assert f"showed 2 of 3 jobs; --limit shows more, and --before {waiting} " in \
        user("jobs", "--limit", 2).stderr
    assert "showed 1 job;" in user("jobs", "--limit", 1, "--name", name).stderr
    assert user("jobs", "--limit", 1, "--name", "filtré").stderr == ""


@pytest.mark.parametrize("words, message", [
    ("jobs --state asleep", '"asleep" is not waiting, running'), ("jobs --limit 0", "--limit: "),
    ("jobs --before 1.2", "--before: "), ("cancel --user root 1", "goes with --all"),
    ("cancel --all --user=", "takes a name"), ("logs --delete", "name the jobs"),
    ("logs --delete 1.2", "is not a job's number"), ("logs --delete -f 1", "no --follow")])
def test_a_wrong_call_is_refused(user, words, message):
    assert message in user(*words.split(), status=2).stderr


def test_of_several_jobs_each_unknown_one_is_named_and_a_mistyped_one_stops_all(user):
    first, second = (user.submit(held()) for _ in "ab")
    user("cancel", first, "2x", status=2)
    assert len(user.json("jobs")) == 2
    errors = user("cancel", 987654, first, 987655, second, status=2).stderr
    assert errors.count("\n") == 2 and "987654" in errors and "987655" in errors
    assert user("wait", 987654, first, second, status=2).stderr.count("was cancelled") == 2


def test_the_output_of_ended_jobs_can_be_deleted(user):
    first, second, kept = (user.submit("echo said") for _ in "abc")
    going = user.submit(f"echo early; {held()}")
    user("wait", first, second, kept)
    wait_for(lambda: user.lines("logs", going), "some output")
    assert str(going) in user("logs", "--delete", first, going, second, status=2).stderr
    assert [user.lines("logs", job) for job in (first, second, kept, going)] == [
        [], [], ["said"], ["early"]]
    assert user.json("jobs", first)["state"] == "done"


@pytest.mark.parametrize("size, shown", [(1023, 1023), (1024, 1020)])
def test_a_command_that_is_cut_short_shows_it(user, size, shown):
    command = ": ".ljust(size, "x")
    described = [line.split(None, 1) for line in user.lines("jobs", user.submit(command))]
    assert ["Command", command[:shown].ljust(1023, ".")] in described


def test_why_names_the_node(user):
    job = int(user("submit", "--wait", "--nodes", "b", "true").stdout)
    lines = user.lines("why", f"{job}.1")
    assert " b" in lines[0]
    assert user.json("why", f"{job}.1") == {"lines": lines}


@pytest.mark.parametrize("command", "jobs logs wait cancel attach why kill ps".split())
def test_an_unknown_job_is_an_error(user, command):
    assert "987654" in user(command, 987654, status=2).stderr


def test_an_unknown_task_is_an_error(user):
    job = int(user("submit", "--wait", "true").stdout)
    assert "77" in user("logs", f"{job}.77", status=2).stderr
