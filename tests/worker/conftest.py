"""A running dispatcher, and file systems that can hang. Each test starts its own workers."""
import os
import shutil
from contextlib import ExitStack, closing

import pytest

from harness.cluster import Cluster
from mounts import Mount
from played_head import READ_ONLY_CGROUPS, Head


@pytest.fixture
def cluster(local):
    cluster = Cluster(local)
    cluster.start_dispatcher(metrics=False)
    return cluster


@pytest.fixture
def mount(real_root, cluster, tmp_path):
    """Makes mounts, by name. They answer again before the cluster is stopped."""
    if not shutil.which("bindfs") or not os.path.exists("/dev/fuse"):
        pytest.skip("needs FUSE and bindfs")
    with ExitStack() as stack:
        yield lambda name, *options: stack.enter_context(
            closing(Mount(cluster.host, tmp_path / name, *options)))


@pytest.fixture
def head(local, tmp_path):
    """In place of `cluster`."""
    return Head(local, tmp_path)


@pytest.fixture(params=["cgroups", "sampled"])
def node(request, cgroup, head):
    """Starts a worker under such limits, with a cgroup for each task and then without."""
    def start(*arguments, **limits):
        with_groups = request.param == "cgroups"
        head.cgroup = cgroup(**limits)
        head.start_worker(*arguments, cgroup=head.cgroup,
                          entrance=[] if with_groups else READ_ONLY_CGROUPS)
        assert bool(head.info.memory_enforced) == with_groups
        return head

    return start
