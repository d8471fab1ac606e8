"""The search beside a dispatcher that answers, and then hangs; the mark of a drain; the manual's
view."""
import signal

from chromium import assert_passes, start_browser
from harness.dashboard import api
from harness.waiting import wait_for
from manual import blocks
from scene import usual
from uneven import device


def test_search_and_drains(monitor):
    monitor.start_with_dispatcher('alert "hot" "cpu_temp > 85"', "drain_on hot",
                                  f'http_views "{monitor.folder}"')
    (monitor.folder / "view_racks.json").write_text(*blocks("dashboard", "json"))
    monitor.report("n1", usual(3) | {device("gpu_temp", "C", "gpu", "0"): 61})
    monitor.start_worker("compute-001")
    for _ in range(12):
        monitor.submit("waiting", "--hold", "true")
    monitor.report("compute-001", usual(1, heat=91))
    wait_for(lambda: api("annotations", kind="drain")["total"], "the drain")
    try:
        assert_passes(start_browser(monitor, "search", DISPATCHER=monitor.dispatcher.pid))
    finally:
        monitor.dispatcher.send(signal.SIGCONT)
