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


def test_the_task_leaves_the_loaded_node_and_the_demo_exits(local, environment):
    with socket.create_server(("127.0.0.1", 8650)):
        printed = local.run(DEMO, env=environment).stdout
    assert re.search(r"Dashboard: http://127.0.0.1:(?!8650)\d+/", printed)

    loaded = re.search(r"It runs on (node-\d)", printed)[1]
    assert re.search(rf"^finished on (?!{loaded})node-\d, in attempt 2$", printed, re.M), printed
    assert "moved away from a busy node" in printed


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

    wait_for(is_waiting, "the demo to finish its job", 120)
    wait_for(lambda: b"node-1" in urllib.request.urlopen("http://127.0.0.1:8650/metrics").read(),
             "the last node's metrics")
    os.write(keyboard, b"\x03")
    assert demo.wait() == 130
    os.close(keyboard)
    os.close(terminal)
