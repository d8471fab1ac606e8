"""The Tab key, in real shells."""
import re

import pytest

from harness.paths import SOURCE
from harness.terminal import Terminal
from harness.user import held

COMPLETION = SOURCE / "packaging" / "completion"
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], f". {COMPLETION}/vagus.bash"),
    "zsh": (["zsh", "-f"], f"ln -s {COMPLETION}/vagus.zsh _vagus; fpath=($PWD $fpath); "
                           "autoload compinit; compinit -u -D"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(user, shell, request):
    job = user.submit("--nodes", "b", held())
    user.running(1)
    (user.folder / "some-input").touch()
    command, setup = SHELLS[shell]
    terminal = Terminal(user.cluster.host, *command, cwd=user.folder, columns=200,
                        env={**user.cluster.environment, "TERM": "dumb", "HOME": user.folder})
    request.addfinalizer(terminal.close)
    terminal.type(f"{setup}; echo ready$?\n")
    terminal.wait_for("ready0")

    for typed, completed in [
            ("subm", "submit"),
            ("run --resume-f", "run --resume-failed"),
            ("run --keep", "run --keep-order"),
            ("run --policy ad", "run --policy adaptive"),
            ("run --policy=w", "run --policy=wrr"),
            ("run gzip ::: some-", "run gzip ::: some-input"),
            ("up --half", "up --half-life"),
            ("up --monitor-user nobod", "up --monitor-user nobody"),
            ("cancel ", f"cancel {job}"),
            ("release ", f"release {job}"),
            ("submit --after-any ", f"submit --after-any {job}"),
            ("modify --begin tom", "modify --begin tomorrow"),
            ("kill -s WIN", "kill -s WINCH"),
            ("kill ", f"kill {job}.1"),
            ("jobs --state unr", "jobs --state unrunnable"),
            ("usage --by no", "usage --by node"),
            ("usage --since yes", "usage --since yesterday"),
            ("run --signal USR1", "run --signal USR1@60"),
            ("limit roo", "limit root"),
            ("limit --output def", "limit --output default"),
            ("slurm-", "slurm-bin"),
            ("drain b", "drain b"),
            ("remove b", "remove b")]:
        # Ctrl-A goes to the line's start, so that the shell prints the line and does not run it.
        terminal.type(f"vagus {typed}\tend\x01printf '<%s>' \n")
        terminal.wait_for("".join(f"<{word}>" for word in ["vagus", *completed.split(), "end"]))


def test_each_command_lists_all_the_options_that_its_help_has(local):
    commands = re.findall(r"^  ([a-z-]+) ", local.run("vagus", "--help").stdout, re.M)
    assert "run" in commands
    for command in commands:
        listed = dict(line.split(":", 1) for line in
                      local.run("vagus", command, "--list-options").stdout.splitlines())
        text = local.run("vagus", "help", command).stdout
        assert set(re.findall(r"^  (?:-., )?(--[a-z-]+)", text, re.M)) <= set(listed), command
        if command == "jobs":
            assert listed["--user"] == "only this user's" and listed["--json"] == "print JSON"
