"""One cluster for all the tests of a file, and a folder for each."""
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from harness.cluster import Cluster
from harness.hosts import Host
from harness.user import User


@pytest.fixture(scope="module")
def cluster():
    """The nodes a and b, with two slots each."""
    with tempfile.TemporaryDirectory(prefix="vagus-") as folder, \
            closing(Host(Path(folder))) as host:
        Path(folder).chmod(0o755)
        cluster = Cluster(host)
        cluster.start_dispatcher(metrics=False)
        for name in "ab":
            cluster.start_worker(name, slots=2)
        yield cluster


@pytest.fixture
def user(cluster, tmp_path):
    with closing(User(cluster, tmp_path)) as user:
        yield user
