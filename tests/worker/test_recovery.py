"""A job that was held up by a hung file system goes on when that answers again."""
import hashlib
import os
import random

import pytest

from harness.user import held
from harness.waiting import wait_for
from mounts import wait_for_reason


def recover_and_wait(user, job, mount):
    wait_for_reason(user, job, "does not answer")
    mount.recover()
    user("wait", job, timeout=30)


def test_a_job_that_came_during_the_hang(cluster, user, mount):
    cluster.start_worker("a")
    nfs = mount("nfs")
    nfs.hang()
    job = user.submit("--workdir", nfs.path, "pwd")
    recover_and_wait(user, job, nfs)
    assert user.lines("logs", job) == [str(nfs.path)]


@pytest.mark.slow
def test_each_task_runs_once_though_its_start_hung(cluster, user, mount):
    cluster.start_worker("a")
    nfs = mount("nfs")
    job = user.submit("--workdir", nfs.path, "--array", "1-5",
                      f"cd {user.folder}; echo {{}} >> ran; {held()}")
    user.read_line("ran")
    nfs.hang()
    user.open()
    recover_and_wait(user, job, nfs)
    assert sorted((user.folder / "ran").read_text().split()) == list("12345")


@pytest.mark.slow
def test_staging_starts_over(cluster, user, mount):
    disk = mount("disk", "--write-rate=20M")
    cluster.start_worker("a", env={**os.environ, "TMPDIR": str(disk.path)})
    data = random.Random(1).randbytes(40 << 20)
    (user.folder / "data").write_bytes(data)
    job = user.submit("--stage", "data", "--workdir", "/nowhere", "sha256sum < data")
    wait_for(lambda: any(path.stat().st_size for path in disk.behind.glob("*/*/files/data")),
             "staging to begin")
    disk.hang()
    recover_and_wait(user, job, disk)
    assert user("logs", job).stdout == f"{hashlib.sha256(data).hexdigest()}  -\n"
