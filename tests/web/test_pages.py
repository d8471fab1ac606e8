"""The pages of a monitor, in a browser."""
import scene
from chromium import assert_passes, start_browser


def test_a_monitor_without_a_dispatcher(monitor):
    scene.write_history(monitor)
    scene.populate(monitor.start(scene.ALERT, scene.SECOND_CLUSTER))
    assert_passes(start_browser(monitor, "monitor", HISTORY_END=scene.HISTORY_END))
