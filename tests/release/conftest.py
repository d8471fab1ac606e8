"""One cluster, in which a test starts the released programs, or the present ones."""
import pytest

from harness.cluster import Cluster
from harness.release import NOT_BUILT, RELEASE, is_built


@pytest.fixture(autouse=True)
def release_is_built():
    if not is_built():
        pytest.skip(NOT_BUILT)


@pytest.fixture
def present(local):
    return Cluster(local)


@pytest.fixture
def released(present):
    return present.using(RELEASE / "bin")
