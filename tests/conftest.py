"""Fixtures of every whole-program test."""
import os
import shutil
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from dispatch.people import people
from harness.cgroups import Cgroup
from harness.hosts import Host, Network
from harness.paths import BIN
from harness.user import User


@pytest.fixture
def tmp_path():
    """Unlike pytest's own, a short path that other users can reach."""
    path = Path(tempfile.mkdtemp(prefix="vagus-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports():
    """Puts our programs on PATH, and collects what sanitizers find in any of them."""
    with tempfile.TemporaryDirectory(prefix="vagus-reports-") as folder:
        os.chmod(folder, 0o1777)
        os.environ["PATH"] = f"{BIN}:{os.environ['PATH']}"
        os.environ["XDG_STATE_HOME"] = f"{folder}/state"
        os.environ.pop("VAGUS_DIR", None)
        for sanitizer in "ASAN", "UBSAN", "TSAN":
            os.environ[f"{sanitizer}_OPTIONS"] = f"log_path={folder}/report"
        os.environ["ASAN_OPTIONS"] += ":verify_asan_link_order=0"  # MPI's bridge is preloaded
        # A copy, since some tests hide the checkout.
        suppressions = shutil.copy(Path(__file__).with_name("races.supp"), folder)
        os.environ["TSAN_OPTIONS"] += f":suppressions={suppressions}"
        yield Path(folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    reports = ""
    for path in sanitizer_reports.glob("report.*"):
        reports += path.read_text(errors="replace")
        path.unlink()
    # A process that is killed during the leak check at its exit leaves notes, but no finding.
    assert "ERROR: " not in reports and "SUMMARY: " not in reports, reports
    assert "runtime error" not in reports, reports


@pytest.fixture
def local(tmp_path):
    """A host on loopback."""
    with closing(Host(tmp_path / "local")) as host:
        yield host


@pytest.fixture
def network(tmp_path):
    """A bridge: network.add("n1") gives a machine on it."""
    with closing(Network(tmp_path / "network")) as bridge:
        yield bridge


@pytest.fixture
def real_root():
    if not os.environ.get("VAGUS_REAL_ROOT"):
        pytest.skip("needs real root, for cgroups or a second user")


@pytest.fixture
def user(cluster, tmp_path):
    return User(cluster, tmp_path)


@pytest.fixture
def users(real_root, cluster, tmp_path):
    """Two who are not root, called first and second."""
    with people(cluster, tmp_path) as both:
        yield [User(person, tmp_path) for person in both]


@pytest.fixture
def cgroup(real_root):
    """Makes control groups. Name it before `network`, so that it is removed after the hosts."""
    with ExitStack() as stack:
        yield lambda **limits: stack.enter_context(closing(Cgroup(**limits)))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"in CI a skipped test is a failure: {report.longrepr}"
