"""Changes the cluster under a browser that is watching it."""
import signal

from chromium import assert_passes, start_browser
from harness.spoof import Metric
from harness.waiting import wait_for
from scene import LOAD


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
