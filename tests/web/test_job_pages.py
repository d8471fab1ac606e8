"""The pages of work, in a browser, with a real dispatcher and workers."""
import os
import pwd

import scene
from chromium import assert_passes, start_browser
from harness.backlog import queue_jobs
from harness.dashboard import api
from harness.waiting import wait_for
from scene import MARKUP


def test_jobs(monitor):
    monitor.start_with_dispatcher("http_show_commands on")
    for name in "n1", "n2":
        monitor.report(name, scene.usual(1))
        monitor.start_worker(name, slots=2)
    ended = monitor.submit(MARKUP, "--array", "1-8", "--retries", 1, "--policy", "static",
                           "sleep 0.1; echo '<img src=x>'; test {} != 2")
    monitor.vagus("wait", ended, check=False)
    running = monitor.submit("held", "--nodes", "n1", "until [ -e release ]; do sleep 0.2; done")
    waiting = monitor.submit("later", "--after", running, "true")
    wait_for(lambda: api("running"), "a running task")
    assert_passes(start_browser(monitor, "jobs", ENDED=ended, RUNNING=running, WAITING=waiting,
                                USER=pwd.getpwuid(os.getuid()).pw_name,
                                DISPATCHER=monitor.dispatcher.pid))


def test_a_long_queue(monitor):
    monitor.start_with_dispatcher().start_worker("n1")
    monitor.vagus("wait", monitor.submit("gone", "true"))
    monitor.submit("oldest", "sleep 600")
    wait_for(lambda: api("running"), "a running task")
    queue_jobs(monitor, 1200)
    assert_passes(start_browser(monitor, "queue"))
