"""Monitors for one test, and for a whole file of tests that only look."""
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import scene
import uneven
from harness.dashboard import Monitor
from harness.hosts import Host


@pytest.fixture
def monitor(local):
    return Monitor(local)


@pytest.fixture(scope="module")
def lasting_monitor(sanitizer_reports):
    with tempfile.TemporaryDirectory(prefix="vagus-") as folder, \
            closing(Host(Path(folder))) as host:
        monitor = Monitor(host)
        yield monitor
        status = monitor.gmetad.stop()
        assert status == 0, [path.read_text() for path in sanitizer_reports.glob("report.*")]


@pytest.fixture(scope="module")
def grid(lasting_monitor):
    scene.write_history(lasting_monitor)
    scene.populate(lasting_monitor.start(scene.ALERT, scene.SECOND_CLUSTER))
    return lasting_monitor


@pytest.fixture(scope="module")
def site(lasting_monitor):
    return uneven.build(lasting_monitor)
