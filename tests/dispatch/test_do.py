"""`vagus do`: one program, as if here."""
import fcntl
import hashlib
import random
import signal
import struct
import subprocess
import termios

import pytest

from harness.terminal import Terminal
from harness.user import held, is_alive
from harness.waiting import wait_for
from lab import script


@pytest.fixture
def terminal(request):
    def start(user, *arguments):
        person = user.cluster
        started = Terminal(person.cluster.host, *person.entrance, person.programs / "vagus", "do",
                           *arguments, cwd=user.folder,
                           env={**person.environment, "TERM": "dumb", "SHELL": "/bin/sh"})
        request.addfinalizer(started.close)
        return started

    return start


def test_words_streams_and_status_are_the_program_s(first):
    words = ["a b", "", "$HOME", "{}", "*", "it's", "\\n", ":::", "--pty", "é\n"]
    result = first("do", "sh", "-c", 'printf "[%s]" "$@"; id -un >&2; exit 42', "sh", *words,
                   status=42)
    assert (result.stdout, result.stderr) == ("".join(f"[{word}]" for word in words), "first\n")
    assert first("do", "echo", "a\\tb", env={"SHELL": "/bin/sh"}).stdout == "a\\tb\n"
    assert "absent" in first("do", "absent", status=127, input="").stderr
    first("do", "sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV, input="")
    assert "time limit" in first("do", "--timeout", 0.2, "sleep", 600, status=124).stderr
    assert "cannot enter the folder" in first("do", "--nodes", "far", "true", status=2).stderr


def test_it_is_a_filter_for_much_data(first):
    data = random.Random(1).randbytes(20 << 20)
    assert first("do", "cat", input=data, text=False).stdout == data
    assert first("do", "head", "-c", 5, input=data, text=False).stdout == data[:5]


def test_input_and_output_flow_while_it_runs_and_over_a_restart(lab, first):
    do = first.start("do", "sh", "-c", "read -r line; echo got $line; md5sum",
                     stdin=subprocess.PIPE)
    do.process.stdin.write(b"one\ntwo\n")
    do.process.stdin.flush()
    do.wait_for_log("got one")
    lab.restart_dispatcher()
    do.process.stdin.write(b"three\n")
    do.process.stdin.close()
    assert do.wait() == 0 and hashlib.md5(b"two\nthree\n").hexdigest() in do.log


@pytest.mark.parametrize("stdin", [subprocess.DEVNULL, subprocess.PIPE], ids=["none", "pipe"])
def test_signals_reach_it(first, stdin):
    do = first.start("do", "sh", "-c", 'trap "echo warned" USR1; trap "exit 7" INT; echo ready; '
                     "while :; do sleep 0.05; done", stdin=stdin)
    do.wait_for_log("ready")
    do.send(signal.SIGUSR1)
    do.wait_for_log("warned")
    assert do.stop(signal.SIGINT) == 7


def test_ctrl_c_gives_up_a_wait_and_a_closed_pipe_ends_it(lab, first):
    blocker = first.submit("--cpus", 2, "--nodes", "a", held())
    first.running(1, blocker)
    do = first.start("do", "--nodes", "a", "touch", "ran")
    wait_for(lambda: len(first.json("jobs", "--mine")) == 2, "it to wait")
    assert do.stop(signal.SIGINT) == -signal.SIGINT
    assert first.json("jobs", blocker + 1)["state"] == "cancelled"
    do = first.start("do", "yes", stdout=subprocess.PIPE)
    assert do.process.stdout.readline() == b"y\n"
    do.process.stdout.close()
    assert do.wait() == -signal.SIGPIPE


def test_input_that_is_cut_short_is_no_success(first):
    do = first.start("do", "sh", "-c", "echo $$ >pid; cat; touch finished", stdin=subprocess.PIPE)
    pid = first.read_line("pid")
    do.stop(signal.SIGKILL)
    wait_for(lambda: not is_alive(pid), "the task to be hung up on")
    assert not (first.folder / "finished").exists()


def test_pty_alone_gives_a_shell_at_a_terminal(first, terminal):
    shell = terminal(first, "--pty", "--nodes", "b")
    shell.wait_for("$ ")
    shell.type("echo $(hostname):$(stty size); sleep 600\n")
    shell.wait_for("b:24 100")
    shell.type("\x03")
    fcntl.ioctl(shell.keyboard, termios.TIOCSWINSZ, struct.pack("4H", 30, 90, 0, 0))
    shell.type("until [ \"$(stty size)\" = '30 90' ]; do sleep 0.05; done; exit 9\n")
    assert shell.program.wait() == 9
    assert termios.tcgetattr(shell.keyboard)[3] & termios.ICANON


def test_a_shell_inside_a_running_job(lab, first, second, terminal):
    job = first.submit("-n", 4, "--use", "gpu=1", script(first, f"echo >up; {held()}"))
    first.read_line("up")
    shell = terminal(first, "--pty", "--job", job, "--nodes", "b")
    shell.wait_for("$ ")
    shell.type("echo $(hostname) has $(echo $CUDA_VISIBLE_DEVICES | tr , '\\n' | sort), "
               "$(vagus launch echo | wc -l) ranks\n")
    shell.wait_for("b has 0 1, 4 ranks")
    assert "belongs to first" in second("do", "--job", job, "true", status=2).stderr
    first.open()
    assert shell.program.wait() != 0


def test_make_builds_a_project_through_it(first):
    names = [f"part{number}" for number in range(6)]
    for number, name in enumerate(names):
        (first.folder / f"{name}.c").write_text(f"int {name}(void) {{ return {number}; }}\n")
    (first.folder / "main.c").write_text(
        "".join(f"int {name}(void);\n" for name in names) +
        f"int main(void) {{ return {' + '.join(f'{name}()' for name in names)}"
        " + sizeof WORDS; }\n")
    (first.folder / "Makefile").write_text(
        f"CFLAGS = -DWORDS='\"a b\"'\nmain: main.o {' '.join(f'{name}.o' for name in names)}\n")
    person = first.cluster
    make = person.cluster.host.run(*person.entrance, "make", "-s", "-j4", "CC=vagus do cc",
                                   cwd=first.folder, env=person.environment, input="")
    assert make.stderr == "" and subprocess.run([first.folder / "main"]).returncode == 19
    assert len(first.json("jobs", "--all", "--name", "cc")) == 8


def test_with_no_cluster_it_runs_here(local):
    result = local.run("vagus", "do", "sh", "-c", "cat; exit 3", input="in", check=False)
    assert (result.returncode, result.stdout) == (3, "in") and "no cluster" in result.stderr
    assert local.run("vagus", "do", "--timeout", 0.2, "sleep", 600, check=False).returncode == 124


def test_run_with_no_arguments_points_to_it(first):
    assert "no arguments, so nothing ran; `vagus do`" in first("run", "hostname").stderr
    assert first("run", "-r", "hostname").stderr == ""
