"""Files to and from a node that lacks the job's folder."""
import os
import random
import signal
import subprocess

import pytest

from harness.processes import live_processes
from harness.user import held
from harness.waiting import wait_for
from lab import INSTALLED

FAR = ["--nodes", "far"]
WRAPPER = INSTALLED / "libexec/vagus/vagus-wrapper"


def put(user, files):
    for name, content in files.items():
        path = user.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    subprocess.run(["chown", "-R", user.cluster.name, user.folder], check=True)


def names(user):
    return sorted(str(path.relative_to(user.folder)) for path in user.folder.rglob("*"))


@pytest.fixture
def gate(tmp_path):
    """One that every node sees."""
    return tmp_path / "go"


def couriers():
    return [pid for pid, command in live_processes().items() if "vagus submit" in command]


def test_trc_with_any_names(first):
    inputs = {"plain.txt": "a", "in/it's [a] *.txt": "b", "-dash\n.txt": "",
              "é %j.txt": "c" * 300_000}
    put(first, {**inputs, "tool": "#!/bin/sh\ntr a-z A-Z\n"})
    (first.folder / "tool").chmod(0o755)
    result = first("run", *FAR, "--basefile", "tool", "--trc", "{.}.out", "./tool <{} >{.}.out",
                   ":::", *inputs)
    assert result.stderr == ""
    for name, content in inputs.items():
        returned = (first.folder / name).with_suffix(".out")
        assert (returned.read_text(), returned.owner()) == (content.upper(), "first")
    assert len(names(first)) == 2 * len(inputs) + 2


def test_folders_patterns_columns_and_modes(second):
    put(second, {"sets/one/x": "1", "sets/one/deep/y": "2", "sets/two/x": "3", "old.1.log": "mine"})
    second("run", *FAR, "--header", ":", "--transferfile", "sets/{set}", "--return", "result/{set}",
           "--return", "*.{#}.log", "--return", "sets",
           "mkdir -p result/{set}/empty; cat $(find sets -type f | sort) >result/{set}/all; "
           "chmod 4750 result/{set}/all; touch new.{#}.log", ":::", "set", "one", "two")
    assert [(second.folder / f"result/{name}/all").read_text() for name in ("one", "two")] == \
        ["21", "3"]
    assert (second.folder / "result/one/all").stat().st_mode & 0o7777 == 0o750
    assert {"new.1.log", "new.2.log", "old.1.log", "result/two/empty"} <= set(names(second))


def test_a_large_file_both_ways_over_a_restart(lab, first, gate):
    data = random.Random(2).randbytes(40 << 20)
    put(first, {"large": data})
    run = first.start("run", *FAR, "--line-buffer", "--trc", "{}.copy",
                      f"echo has it; {held(gate)}; cp {{}} {{}}.copy", ":::", "large")
    run.wait_for_log("has it")
    run.send(signal.SIGSTOP)
    gate.touch()
    lab.restart_dispatcher()
    assert names(first) == ["large"]
    run.send(signal.SIGCONT)
    assert run.wait() == 0 and (first.folder / "large.copy").read_bytes() == data
    assert names(first) == ["large", "large.copy"]


def test_only_the_attempt_that_counts_returns_files(first):
    first("run", *FAR, "--retries", 1, "--return", "try.*",
          "touch try.$VAGUS_ATTEMPT; [ $VAGUS_ATTEMPT = {} ]", ":::", 2)
    assert names(first) == ["try.2"]
    first("run", *FAR, "--return", "log", "echo {} >log; false", ":::", "why", status=1)
    assert first.read_line("log") == "why"


def test_where_the_folder_is_shared_nothing_is_copied_and_such_a_node_is_preferred(lab, first):
    put(first, {"input": "x"})
    for name in "ab":  # the others now look the busier
        first.submit("--nodes", name, held())
    first.running(2)
    for _ in range(3):
        command = "pwd; ls -i {} | tee {}.out"
        assert first.lines("run", "--trc", "{}.out", command, ":::", "input") == \
            [str(first.folder), f"{(first.folder / 'input').stat().st_ino} input"]


def test_an_input_is_copied_once_to_a_node(first):
    put(first, {"input": "x"})
    lines = first.lines("run", *FAR, "-j", 1, "--transferfile", "input", "stat -c %h%i input #",
                        ":::", 1, 2, 3)
    assert len(lines) == 3 and len(set(lines)) == 1 and lines[0].startswith("2")


def test_a_queued_job_returns_its_files_before_the_next_starts(first):
    maker = first.submit("echo made >input")
    job = first.submit(*FAR, "--after", maker, "--transferfile", "input", "--return", "output",
                       "--output", "logs/%j.txt", "echo working; rev <input >output")
    reader = first.submit("--wait", "--after", job, "cat output")
    assert first.lines("logs", reader) == ["edam"]
    assert first.read_line(f"logs/{job}.txt") == "working"
    wait_for(lambda: not couriers(), "the courier to leave")
    assert names(first) == ["input", "logs", f"logs/{job}.txt", "output"]


def test_wait_stands_in_for_a_courier_that_has_gone(first, gate):
    job = first.submit(*FAR, "--return", "out", f"{held(gate)}; echo kept >out")
    for pid in wait_for(couriers, "the courier"):
        os.kill(pid, signal.SIGKILL)
    gate.touch()
    wait_for(lambda: f"`vagus wait {job}`" in first("logs", job).stderr, "the hint")
    first("wait", job)
    assert first.read_line("out") == "kept"


@pytest.mark.parametrize("name, refusal", [
    ("../outside", "leads outside"), ("/etc/hostname", "leads outside"),
    ("other", "not among the files"), (".profile", "not among the files")])
def test_a_node_returns_only_what_the_task_names(first, name, refusal):
    """The task runs a second wrapper, with patterns of its own."""
    result = first("run", *FAR, "--return", "*.out", "--return", "*ile",
                   f"{WRAPPER} --private=$PWD/.. --staged-at=1 --return={name} -- "
                   f"/bin/sh -c 'touch {name} 2>&-' #", ":::", 1, status=1)
    assert refusal in result.stderr
    assert names(first) == [] and not (first.folder.parent / "outside").exists()


def test_no_link_leads_a_returned_file_outside(first, tmp_path):
    tmp_path.chmod(0o777)
    (first.folder / "link").symlink_to(tmp_path)
    result = first("run", *FAR, "--return", "*/x", "mkdir link; echo {} >link/x", ":::", 1,
                   status=1)
    assert "a link leads out of the job's folder" in result.stderr and not (tmp_path / "x").exists()
    [kept] = first.folder.glob("undelivered-*/link/x")
    assert kept.read_text() == "1\n"


def test_what_is_missing_or_lost_is_said(first):
    put(first, {"tool": ""})
    assert "cannot copy absent: No such file" in \
        first("run", *FAR, "--transfer", "cat", ":::", "absent", status=1).stderr
    assert "give it by a relative path" in \
        first("run", *FAR, "--transfer", "cat", ":::", "/etc/hostname", status=1).stderr
    said = first("run", *FAR, "--return", "right", "touch wrong #", ":::", 1).stderr
    assert "made no right to return" in said and "are discarded: wrong" in said
    said = first("run", *FAR, "-j", 1, "--stage", "tool", "touch out.{}", ":::", 1, 2).stderr
    assert said.count("\n") == 1 and "are discarded: out.1; --return" in said
    assert first("run", *FAR, "--stage", "tool", "cat tool #", ":::", 1).stderr == ""


def test_stage_keeps_empty_folders_and_returns_from_them(first):
    put(first, {"data/in": "x"})
    (first.folder / "data/out").mkdir()
    subprocess.run(["chown", "first", first.folder / "data/out"], check=True)
    lines = first.lines("run", *FAR, "--stage", "data", "--return", "data/*/*",
                        "cp data/in data/out/{}; ls data/out", ":::", 1, 2)
    assert sorted(lines) == ["1", "2"] and {"data/out/1", "data/out/2"} <= set(names(first))


@pytest.mark.parametrize("count", [1000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_stage_takes_many_files(lab, first, count):
    put(first, {f"tree/{number // 500}/sample-{number}.dat": "x" for number in range(count)})
    job = first.submit(*FAR, "--hold", "--stage", "tree",
                       "pwd; find tree -type f | xargs cat | wc -c")
    lab.restart_dispatcher()
    first("release", job)
    first("wait", job)
    copy, size = first.lines("logs", job)
    assert size == str(count)
    wait_for(lambda: lab.hosts["far"].run("test", "-e", copy, check=False).returncode == 1,
             "the node to remove its copy", 300)
    put(first, {"one-more": ""})
    assert count < 100_000 or "a job takes 100000 files" in \
        first("submit", "--stage", "tree", "--stage", "one-more", "true", status=2).stderr


def test_what_is_too_large_to_stage_is_refused_unread(first):
    with (first.folder / "huge").open("wb") as huge:
        huge.truncate(1 << 42)
    assert "over the head's limit" in first("submit", "--stage", "huge", "true", status=2).stderr


def test_a_folder_of_the_same_name_is_not_trusted(lab, first):
    lab.hosts["far"].run("install", "-d", "-o", "first", first.folder)
    result = first("run", "touch $VAGUS_NODE.{}", ":::", *range(6))
    assert "far is left out: its" in result.stderr and "is another folder" in result.stderr
    assert len(names(first)) == 6
    first("run", *FAR, "--return", "back", "touch back #", ":::", 1)
    assert "back" in names(first)
    assert first.lines("run", *FAR, "--workdir", ".", "hostname #", ":::", 1) == ["far"]


def test_a_folder_that_is_made_anew_is_still_the_job_s(first):
    job = first.submit("--hold", "--nodes", "a", "echo ran")
    first.folder.rename(first.folder.with_suffix(".old"))
    first.folder.mkdir()
    first("release", job)
    first("wait", job)


def test_output_and_error_files(first):
    result = first("run", "--name", "a/b", "--output", "out/%x-%u-{/.}.%3a",
                   "--error", "err.%N.{#}", "--nodes", "b",
                   "echo {}; echo bad {#} >&2", ":::", "d/x.c", "%a")
    assert (result.stdout, result.stderr) == ("", "")
    assert first.read_line("out/a_b-first-x.001") == "d/x.c"
    assert first.read_line("out/a_b-first-%a.002") == "%a" and first.read_line("err.b.2") == "bad 2"
    first.submit("--wait", "--array", "1-3", "--output", "all", "--error", "all", "echo {}")
    assert sorted(first.read_line("all").split()) == ["1", "2", "3"]
    assert "cannot write /etc/out: Permission denied" in \
        first("run", "--output", "/etc/out", "true", ":::", 1, status=1).stderr
