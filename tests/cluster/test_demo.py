"""scripts/demo, with the programs that are built already."""
import os
import pty
import re
import signal
import socket
import urllib.request

import pytest

from harness.paths import BIN, SOURCE
from harness.processes import live_processes
from harness.waiting import wait_for

DEMO = SOURCE / "scripts/demo"


@pytest.fixture
def environment(tmp_path):
    """The demo must leave no process and no file."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    before = set(live_processes())
    yield {**os.environ, "VAGUS_BIN": str(BIN), "TMPDIR": str(scratch)}
    assert [line for pid, line in live_processes().items() if pid not in before] == []
    assert list(scratch.iterdir()) == []


def test_it_runs_each_policy_and_exits(local, environment):
    with socket.create_server(("127.0.0.1", 8650)):
        printed = local.run(DEMO, env=environment).stdout
    assert re.search(r"Dashboard: http://127.0.0.1:(?!8650)\d+/", printed)

    _, static, *others = [[int(count) for count in re.findall(r"node-\d ran +(\d+)", part)]
                          for part in printed.split("$ vagus run")]
    assert static == [300, 200, 100]
    assert [sum(counts) for counts in others] == [600, 600]
    assert "the same 600 checksums" in printed


def test_at_a_terminal_it_stays_until_ctrl_c(local, environment):
    keyboard, terminal = pty.openpty()
    demo = local.start("setsid", "--ctty", DEMO, env=environment, stdin=terminal, stdout=terminal,
                       start_new_session=False,
                       preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.set_blocking(keyboard, False)
    screen = bytearray()

    def is_waiting():
        screen.extend(os.read(keyboard, 65536))
        return b"until Ctrl-C" in screen

    wait_for(is_waiting, "the demo to finish its jobs", 120)
    wait_for(lambda: b"node-3" in urllib.request.urlopen("http://127.0.0.1:8650/metrics").read(),
             "the last node's metrics")
    os.write(keyboard, b"\x03")
    assert demo.wait() == 130
    os.close(keyboard)
    os.close(terminal)
