"""At a terminal: the progress bar, Ctrl-C and the hang-up."""
import re
import signal

from harness.terminal import Terminal
from harness.waiting import wait_for
from harness.user import held, is_alive

CTRL_C = "\x03"


def at_terminal(user, *words, **options):
    return Terminal(user.cluster.host, "vagus", *words, cwd=user.folder,
                    env=user.cluster.environment, **options)


def test_the_bar_shows_progress_and_time_left_and_goes_away(user):
    terminal = at_terminal(user, "run", "-j1", held("{}"), ":::", "/", "/", "go", "go", columns=70)
    wait_for(lambda: re.search(r"\[#+\.+\] 50% 2/4, 1 running, \S+ left", terminal.read()), "a bar")
    user.open()
    assert terminal.program.wait() == 0
    assert terminal.read().endswith("\r\x1b[K")
    assert max(map(len, terminal.screen.replace("\x1b[K", "").split("\r"))) < 70


def test_ctrl_c_cancels_the_job_with_all_its_processes(user):
    code = "setsid sleep 600 & echo $! > {}; sleep 600"
    terminal = at_terminal(user, "run", code, ":::", *"abcdefgh")
    children = [user.read_line(name) for name in "ab"]
    terminal.type(CTRL_C)
    assert terminal.program.wait() == -signal.SIGINT
    assert "was cancelled" in terminal.read()
    assert user.json("jobs", "--all")[0]["state"] == "cancelled"
    wait_for(lambda: not any(map(is_alive, children)), "the tasks' children to end")


def test_after_a_hang_up_attach_has_all_the_output(user):
    terminal = at_terminal(user, "run", "--tag", held("{}") + "; echo {#}", ":::", "/", "go", "go")
    terminal.wait_for("/\t1")
    terminal.close()
    assert terminal.program.wait() == -signal.SIGHUP
    job = user.running(2)[0]["job"]
    attached = user.start("attach", "-k", "--tag", "--joblog", "log", job)
    attached.wait_for_log("/\t1")
    user.open()
    assert (attached.wait(), attached.log) == (0, "/\t1\ngo\t2\ngo\t3\n")
    assert len((user.folder / "log").read_text().splitlines()) == 4


def test_ctrl_c_cancels_under_attach_but_not_under_logs(user):
    job = user.submit(f"echo begun; {held()}")
    for words, state in (["logs", "-f"], "running"), (["attach"], "cancelled"):
        terminal = at_terminal(user, *words)
        terminal.wait_for("begun")
        terminal.type(CTRL_C)
        assert terminal.program.wait() == -signal.SIGINT
        assert user.json("jobs", job)["state"] == state


def test_a_listing_fits_the_terminal_and_passes_no_control_codes(user):
    user.submit("--name", "\x1b[2J日本", f"{held()} # \x1b]0;title\x07" + "x" * 200)
    user.running(1)
    for command, text in ("jobs", "?[2J日本"), ("ps", "until [ -e go ]"):
        terminal = at_terminal(user, command, columns=110)
        assert terminal.program.wait() == 0
        assert text in terminal.read()
        assert "\x1b" not in terminal.screen
        assert max(map(len, terminal.screen.splitlines())) <= 110
