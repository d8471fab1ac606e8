"""`vagus run`: what tasks get, and what comes back."""
import hashlib
import json
import os
import random
import signal
import subprocess

import pytest

from harness.processes import live_processes
from harness.waiting import wait_for
from harness.user import held


def test_checksums_are_those_of_a_plain_run(user):
    names = ["plain", "with space", "it's", '"double"', "$(touch hacked)", "new\nline", b"\xff\xfe"]
    for number, name in enumerate(names):
        (user.folder / os.fsdecode(name)).write_text(str(number))
    expected = subprocess.check_output(["sha256sum", *names], cwd=user.folder)
    assert user("run", "-k", "sha256sum", ":::", *names, text=False).stdout == expected


def test_a_task_has_the_folder_environment_and_umask_of_the_user(user):
    code = 'echo $PWD $MINE ${DISPLAY-none} $(umask) $VAGUS_NODE $VAGUS_TASK {}; cat'
    output = user("run", "--nodes", "b", code, ":::", "x", umask=0o027, input="not for tasks",
                  env={"MINE": "kept", "DISPLAY": ":1"}).stdout
    assert output == f"{user.folder} kept none 0027 b 1 x\n"
    (user.folder / "below").mkdir()
    assert user.lines("run", "--workdir", "below", "-N0", "pwd", ":::", "x") == \
        [f"{user.folder}/below"]


def test_an_exported_function_of_bash_can_be_the_command(user):
    result = user.cluster.host.run(
        "bash", "-c", 'twice() { echo $1$1; }; export -f twice; vagus run -k twice ::: a b',
        env={**user.cluster.environment, "SHELL": "/bin/bash"})
    assert result.stdout == "aa\nbb\n"


def test_output_comes_as_tasks_end_unless_kept_in_order(user):
    code = f"[ {{}} = fast ] || {held()}; echo {{}}"
    run = user.start("run", "--policy", "pull", code, ":::", "slow", "fast")
    ordered = user.start("run", "--policy", "pull", "-k", code, ":::", "slow", "fast")
    run.wait_for_log("fast")
    wait_for(lambda: [job["succeeded"] for job in user.json("jobs")] == [1, 1], "both fast tasks")
    user.open()
    assert (run.wait(), ordered.wait()) == (0, 0)
    assert (run.log, ordered.log) == ("fast\nslow\n", "slow\nfast\n")


def test_line_buffer_prints_whole_lines_while_tasks_run(user):
    run = user.start("run", "--line-buffer", "--tag",
                     f"printf 'one\\ntw'; {held()}; echo o # {{}}", ":::", "x", "y")
    run.wait_for_log("x\tone\n")
    run.wait_for_log("y\tone\n")
    user.open()
    assert run.wait() == 0
    assert sorted(run.log.splitlines()) == ["x\tone", "x\ttwo", "y\tone", "y\ttwo"]


def test_large_binary_output_arrives_whole(user):
    content = random.Random(1).randbytes(12 << 20)
    (user.folder / "data").write_bytes(content)
    result = user("run", "-k", "cat {}; head -c 99999 {} >&2", ":::", "data", "data", text=False)
    assert hashlib.sha256(result.stdout).digest() == hashlib.sha256(content * 2).digest()
    assert result.stderr == content[:99999] * 2


def test_tasks_start_before_a_pipe_has_ended(user):
    run = user.start("run", "echo", stdin=subprocess.PIPE)
    run.process.stdin.write(b"early\n")
    run.process.stdin.flush()
    run.wait_for_log("early")
    run.process.communicate(b"late")
    assert (run.wait(), run.log) == (0, "early\nlate\n")


def test_an_empty_list_is_done_at_once(user):
    result = user("run", "echo", input="\n")
    assert result.stdout == "" and "no arguments" in result.stderr


@pytest.mark.parametrize("limit, most", [("1", 1), ("50%", 2), ("-1", 3), ("0", 4)])
def test_j_limits_the_tasks_at_a_time(user, limit, most):
    run = user.start("run", "--policy", "pull", "-j", limit, "-N0", held(), ":::", *range(8))
    job = user.running(most)[0]["job"]
    assert user.json("jobs", job)["waiting"] == 8 - most
    user.open()
    assert run.wait() == 0


@pytest.mark.parametrize("option, code, reason", [
    ([], "exit 3", "(exit code 3): echo oops >&2; exit 3"),
    ([], "kill -SEGV $$", "signal 11"),
    ([], "no-such-program", "exit code 127"),
    (["--timeout", "4s"], "sleep 60", "time limit"),
    (["--retries", "2"], "exit 4", "exit code 4, after 3 attempts"),
])
def test_a_failure_says_why(user, option, code, reason):
    result = user("run", *option, ":::", "echo fine", f"echo oops >&2; {code}", status=1)
    assert result.stdout == "fine\n"
    assert result.stderr.splitlines().count("oops") == 1
    assert reason in result.stderr
    assert "1 succeeded, 1 failed" in result.stderr


@pytest.mark.parametrize("option", [["--cpus", "3"], ["--use", "gpu"], ["--nodes", "c"],
                                    ["--workdir", "/no/such/folder"]])
def test_what_can_never_run_gives_status_2(user, option):
    assert user("run", *option, "true", ":::", "x", status=2).stderr.startswith("vagus: ")


def test_a_reader_that_leaves_cancels_the_job(user):
    result = user.cluster.host.run("sh", "-c", "seq 100000 | vagus run -k echo | head -1",
                                   env=user.cluster.environment)
    assert (result.stdout, result.stderr) == ("1\n", "")
    assert user.json("jobs", "--all")[0]["state"] == "cancelled"


def test_a_reader_that_leaves_as_the_job_ends_is_no_error(user):
    job = int(user("submit", "--wait", "echo unread").stdout)
    for words in ["logs", job], ["attach", job], ["run", "echo", ":::", "unread"]:
        reading, writing = os.pipe()
        os.close(reading)
        command = user.start(*words, stdout=writing)
        os.close(writing)
        assert (command.wait(), command.log) == (-signal.SIGPIPE, "")


@pytest.mark.parametrize("code", ["run echo ::: x >&-", "run --local echo ::: x >&-",
                                  "exec echo <&- >&-", "run 'echo {} >&2' ::: x 2>&-"])
def test_output_to_a_closed_stream_is_an_error(user, code):
    result = user.cluster.host.run("sh", "-c", f"vagus {code}", env=user.cluster.environment,
                                   check=False)
    assert result.returncode == 2
    assert "2>&-" in code or "cannot write the output: Bad file descriptor" in result.stderr


def test_a_full_disk_loses_no_output(user):
    with open("/dev/full", "w") as full:
        run = user.start("run", "echo", ":::", "kept", stdout=full)
    assert run.wait() == 2
    assert "No space left" in run.log
    assert user.lines("attach") == ["kept"]


def test_without_a_cluster_it_uses_this_machine_and_leaves_nothing(local, tmp_path):
    before = set(live_processes())
    (tmp_path / "scratch").mkdir()
    result = local.run("env", f"TMPDIR={tmp_path}/scratch", "vagus", "run", "-k", "-j3",
                       "touch {}; until [ -e a -a -e b -a -e c ]; do sleep 0.05; done; echo {}",
                       ":::", *"abc")
    assert result.stdout == "a\nb\nc\n"
    assert result.stderr == "vagus: no cluster found, so this runs on this machine's cores\n"
    assert not list((tmp_path / "scratch").iterdir())
    assert set(live_processes()) <= before


@pytest.mark.parametrize("listed, expected", [
    ("A,B,C=new", "a b new none"), ("A, B, C=new", "a b new none"), ("C=new, ALL", "a b new d")])
def test_export_chooses_the_variables(user, listed, expected):
    result = user("run", "--export", listed, "-N0", "echo $A $B $C ${D-none}", ":::", "x",
                  env={"A": "a", "B": "b", "C": "c", "D": "d"})
    assert result.stdout == expected + "\n"


def test_a_share_of_the_local_cores_keeps_to_a_quota(cgroup, local):
    listing = local.run("vagus", "run", "--local", "-j", "300%", "-N0", "vagus nodes --json",
                        ":::", "x", cgroup=cgroup(cores=1)).stdout
    assert [node["slots"] for node in json.loads(listing)] == [3]
