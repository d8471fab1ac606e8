"""A dispatcher of its own for each test, since most of them break something."""
import os
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness.cluster import Cluster
from lab import open_lab


@pytest.fixture
def cluster(local):
    """Nothing runs yet."""
    return Cluster(local)


@pytest.fixture(scope="module")
def lab():
    if not os.environ.get("VAGUS_REAL_ROOT"):
        pytest.skip("needs real root, for a second user")
    with tempfile.TemporaryDirectory(prefix="vagus-") as folder, open_lab(Path(folder)) as lab:
        yield lab


@pytest.fixture
def first(lab):
    with closing(lab.user(0)) as user:
        yield user


@pytest.fixture
def second(lab):
    with closing(lab.user(1)) as user:
        yield user
