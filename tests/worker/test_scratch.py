"""The disk under a worker's TMPDIR, which takes staged files and long output: hung, slow, full."""
import hashlib
import os
import random
import subprocess

import pytest

from harness.user import held, is_alive
from harness.waiting import wait_for
from mounts import status_of, wait_for_reason

MOST_KILOBYTES = 400_000 if os.environ.get("VAGUS_SANITIZE") else 50_000


def start_worker(cluster, scratch, slots=4):
    return cluster.start_worker("a", slots=slots, env={**os.environ, "TMPDIR": str(scratch)})


def assert_all_else_works(user):
    assert user("run", "echo", ":::", "fine", timeout=20).stdout == "fine\n"
    assert "time limit" in user("run", "--timeout", 0.2, "sleep", ":::", 600, status=1).stderr


def submit_staged(user, megabytes):
    """The job's folder is not on the node. Returns the job, and what it is to print."""
    data = random.Random(1).randbytes(megabytes << 20)
    (user.folder / "data").write_bytes(data)
    job = user.submit("--stage", "data", "--workdir", "/nowhere", "sha256sum < data")
    return job, f"{hashlib.sha256(data).hexdigest()}  -\n"


@pytest.fixture
def small_disk(real_root, tmp_path):
    path = tmp_path / "small"
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", path], check=True)
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


def test_output_waits_for_a_hung_disk_and_arrives_whole(cluster, user, mount):
    disk = mount("disk")
    worker = start_worker(cluster, disk.path)
    job = user.submit(f"seq 100000; echo > begun; {held()}; seq 100001 1000000")
    flood = user.submit(f"echo $$ > pid; {held()}; exec yes")
    user.read_line("begun")
    pid = user.read_line("pid")
    disk.hang()
    user.open()

    assert_all_else_works(user)
    user("cancel", flood)
    wait_for(lambda: not is_alive(pid), "the flood to end")
    assert status_of(worker, "VmHWM") < MOST_KILOBYTES
    disk.recover()
    user("wait", job)
    assert user.lines("logs", job) == [str(i) for i in range(1, 1000001)]


def test_reading_output_back_holds_up_nothing(cluster, user, mount):
    disk = mount("disk")
    start_worker(cluster, disk.path)
    job = user.submit(f"seq 1000000; echo $$ > pid; {held()}")
    pid = user.read_line("pid")
    disk.hang()
    user.open()
    wait_for(lambda: not is_alive(pid), "the task to end")
    assert_all_else_works(user)
    disk.recover()
    user("wait", job)
    assert user.lines("logs", job) == [str(i) for i in range(1, 1000001)]


@pytest.mark.slow
def test_staging_to_a_slow_disk_takes_bounded_memory(cluster, user, mount):
    disk = mount("disk", "--write-rate=40M")
    worker = start_worker(cluster, disk.path)
    job, digest = submit_staged(user, 100)
    assert_all_else_works(user)
    user("wait", job)
    assert user("logs", job).stdout == digest
    assert status_of(worker, "VmHWM") < MOST_KILOBYTES


def test_a_disk_that_hangs_in_the_middle_of_staging(cluster, user, mount):
    disk = mount("disk", "--write-rate=4M")
    start_worker(cluster, disk.path)
    job, _ = submit_staged(user, 60)
    wait_for(lambda: any(path.stat().st_size for path in disk.behind.glob("*/*/files/data")),
             "staging to begin")
    disk.hang()
    assert_all_else_works(user)
    wait_for_reason(user, job, "does not answer")
    disk.recover()
    user("cancel", "--all")
    wait_for(lambda: not list(disk.behind.glob("*/job-*")), "the job's folder to be removed")


@pytest.mark.slow
def test_folders_that_cannot_be_removed_wait_and_the_worker_still_stops(cluster, user, mount):
    disk = mount("disk")
    worker = start_worker(cluster, disk.path, slots=70)
    (user.folder / "script").write_text(
        "#!/bin/sh\nexec /bin/sh -c 'echo >> begun; exec sleep 600'\n")
    for _ in range(70):
        user.submit("script")
    wait_for(lambda: len((user.folder / "begun").read_text()) == 70, "all tasks to run")
    disk.hang()
    user("cancel", "--all")
    assert_all_else_works(user)
    assert worker.stop(seconds=20) == 0
    disk.recover()
    wait_for(lambda: not list(disk.behind.iterdir()), "the warden to clear up")


def test_all_that_is_staged_is_the_users(cluster, users):
    start_worker(cluster, users[0].folder)
    (users[0].folder / "data/deep").mkdir(parents=True)
    (users[0].folder / "data/deep/file").write_text("text")
    assert users[0].lines("run", "--stage", "data", "--workdir", "/nowhere", "stat -c %U", ":::",
                          "..", ".", "data", "data/deep", "data/deep/file") == ["first"] * 5


def test_a_flood_of_output_leaves_room_for_other_tasks(small_disk, cluster, user):
    start_worker(cluster, small_disk)
    flood = user.submit("trap '' TERM PIPE; head -c 100M /dev/zero; echo > flooded; sleep 600")
    user.read_line("flooded")
    assert len(user("run", "head -c {} /dev/zero", ":::", "2M").stdout) == 2 << 20
    user("wait", flood, status=1)
    attempt, = user.json("jobs", "--tasks", flood)["attempts"]
    assert "No space left on device" in attempt["outcome"]


def test_staged_files_leave_the_floor_free(small_disk, cluster, user):
    start_worker(cluster, small_disk)
    job, _ = submit_staged(user, 31)
    wait_for_reason(user, job, "no room for the staged files")
