"""Sets the real daemons up for the tests in browser/, which drive the pages in Chromium."""
import os
import pwd
import signal
from pathlib import Path

import scene
from harness.spoof import Metric
from harness.waiting import wait_for
from monitor import api
from scene import LOAD, MARKUP


def start_browser(monitor, name, **variables):
    variables |= {"MARKUP": MARKUP, "HOME": monitor.host.folder}
    return monitor.host.start(
        "node", "--test-reporter=spec", Path(__file__).parent / "browser" / f"{name}.test.js",
        env={**os.environ, **{key: str(value) for key, value in variables.items()}})


def assert_passes(browser):
    assert browser.wait(280) == 0 and "fail 0" in browser.log, browser.log


def test_a_monitor_without_a_dispatcher(monitor):
    scene.write_history(monitor)
    scene.populate(monitor.start(scene.ALERT, scene.SECOND_CLUSTER))
    assert_passes(start_browser(monitor, "monitor", HISTORY_END=scene.HISTORY_END))


def test_live_changes_and_outages(monitor):
    browser = start_browser(monitor.start(), "live")

    def await_request(step):
        wait_for(lambda: (monitor.host.folder / step).exists() or not browser.running, step, 120)
        assert browser.running, browser.log

    await_request("host")
    monitor.report("n1", {LOAD: 1})
    await_request("plugin")
    monitor.report("n1", {LOAD: 7, Metric("gpu_power", "W", "gpu", "GPU power"): 250})
    await_request("freeze")
    monitor.gmetad.send(signal.SIGSTOP)
    await_request("stop")
    monitor.gmetad.stop()
    await_request("restart")
    monitor.start().report("n1", {LOAD: 8})
    await_request("crowd")
    for number in range(2, 301):
        monitor.report(f"n{number}", {LOAD: number})
        if number % 20 == 0:
            monitor.wait_for_hosts(number)
    assert_passes(browser)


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
