"""A file system or a user database that does not answer holds up only the jobs that need it."""
import os
import shutil
import time
from pathlib import Path

import pytest

from harness.user import held, is_alive
from harness.waiting import wait_for
from mounts import start_worker_after, status_of, wait_for_reason


def works(user, *options, **more):
    return user("run", *options, "echo", ":::", "fine", timeout=20, **more).stdout == "fine\n"


def wait_for_a_start(worker):
    """Until its exec, a task's process has the worker's name."""
    def names():
        return [Path(f"/proc/{pid}/comm").read_text()
                for thread in Path(f"/proc/{worker.pid}/task").iterdir()
                for pid in (thread / "children").read_text().split()]

    wait_for(lambda: "vagus-worker\n" in names(), "a task to be starting")


@pytest.mark.parametrize("count", [140, pytest.param(1000, marks=pytest.mark.slow)])
def test_jobs_on_a_hung_mount_keep_nothing_else_from_starting_or_ending(cluster, user, mount,
                                                                        count):
    worker = cluster.start_worker("a", slots=200)
    nfs = mount("nfs")
    running = user.submit("echo $$ > pid; exec sleep 600")
    pid = user.read_line("pid")
    nfs.hang()
    jobs = [user.submit("--workdir", nfs.path / f"run{i}", "true") for i in range(count)]

    assert works(user)
    user("cancel", running)
    wait_for(lambda: not is_alive(pid), "the cancelled task to end")
    assert "time limit" in user("run", "--timeout", 0.2, "sleep", ":::", 600, status=1).stderr
    for job in jobs[0], jobs[-1]:
        wait_for_reason(user, job, f"{nfs.path} does not answer")
    wait_for(lambda: cluster.nodes()["a"]["used"] == 0, "all slots to be free")
    assert status_of(worker, "Threads") < 40


@pytest.mark.slow
def test_the_client_is_told_and_other_nodes_run_the_job(cluster, user, mount):
    nfs = mount("nfs")
    cluster.start_worker("a")
    start_worker_after(cluster, "b", 'umount "$0"', nfs.path)
    nfs.hang()
    result = user("run", "--policy", "pull", "--workdir", nfs.path, "echo $VAGUS_NODE #", ":::",
                  1, 2, timeout=20)
    assert result.stdout == "b\nb\n"
    assert f"a is left out: {nfs.path} does not answer" in result.stderr


@pytest.mark.slow
def test_a_known_hang_costs_no_thread_and_ends_when_the_mount_is_back(cluster, user, mount):
    worker = cluster.start_worker("a")
    nfs = mount("nfs")
    (user.folder / "link").symlink_to(nfs.path)
    nfs.hang()
    for folder in nfs.path, user.folder / "link":
        wait_for_reason(user, user.submit("--workdir", folder, "true"), f"{folder} does not answer")
    assert works(user)

    threads = status_of(worker, "Threads")
    for i in range(10):
        wait_for_reason(user, user.submit("--workdir", nfs.path / str(i), "true"), "not answer")
    assert status_of(worker, "Threads") <= threads + 1

    nfs.recover()
    wait_for(lambda: cluster.vagus("run", "--workdir", nfs.path, "true", ":::", 1,
                                   check=False).returncode == 0, "a job to run there again")


@pytest.mark.parametrize("need", ["folder", pytest.param("program", marks=pytest.mark.slow),
                                  pytest.param("path", marks=pytest.mark.slow)])
def test_a_mount_that_hangs_after_the_job_was_found_fit(cluster, user, mount, need):
    cluster.start_worker("a")
    nfs = mount("nfs")
    shutil.copy("/bin/sh", nfs.behind / "tool")
    script = user.folder / "task"
    script.write_text(f"cd {user.folder}; echo $1 >> ran; {held()}")
    job = user.submit(*["--workdir", nfs.path] * (need == "folder"), "--array", "1-3",
                      {"folder": "/bin/sh", "program": nfs.path / "tool", "path": "tool"}[need],
                      script, "{}",
                      env={"PATH": f"{nfs.path}:" * (need == "path") + os.environ["PATH"]})
    assert user.read_line("ran") == "1"
    nfs.hang()
    user.open()

    wait_for_reason(user, job, "does not answer")
    assert works(user)
    assert user.read_line("ran") == "1" and user.json("jobs", "--all")[-1]["failed"] == 0


def test_a_start_that_hangs_is_cancelled(cluster, user, mount):
    worker = cluster.start_worker("a")
    nfs = mount("nfs")
    nfs.hang()
    run = user.start("run", nfs.path / "tool", ":::", 1)
    wait_for_a_start(worker)
    user("cancel", 1)
    assert run.wait(20) != 0
    assert works(user)


@pytest.mark.slow
def test_a_task_that_no_signal_can_end_gives_up_its_slot(cluster, user, mount):
    """Its exit waits for the mount to take the open file's data."""
    cluster.start_worker("a")
    nfs = mount("nfs")
    job = user.submit(f"exec 3> {nfs.path}/log; echo $$ > pid; exec sleep 600")
    user.read_line("pid")
    nfs.hang()
    user("cancel", job)
    user("wait", job, status=1, timeout=20)
    assert works(user)


@pytest.mark.slow
def test_one_user_cannot_take_the_threads_of_another(cluster, users, mount):
    """Each link is a place of its own, so that nothing can be learnt from the others."""
    first, second = users
    worker = cluster.start_worker("a", slots=200)
    nfs = mount("nfs")
    nfs.hang()
    for i in range(80):
        (first.folder / f"link{i}").symlink_to(nfs.path)
        last = first.submit("--workdir", first.folder / f"link{i}", "true")
    assert works(second)
    wait_for_reason(first, last, "does not answer")
    assert works(second) and status_of(worker, "Threads") < 75


@pytest.mark.slow
def test_a_user_database_that_hangs(cluster, user, users, mount):
    ldap = mount("ldap")
    shutil.copy("/etc/group", ldap.behind)
    start_worker_after(cluster, "a", 'mount --bind "$0" /etc/group', ldap.path / "group")
    ldap.hang()
    jobs = [users[0].submit("true") for _ in range(3)]
    wait_for_reason(users[0], jobs[-1], "the user database does not answer")
    assert works(user)


@pytest.mark.slow
def test_a_slow_mount_is_not_taken_for_a_hung_one(cluster, user, mount):
    """The check of a large staged file takes longer than a hang is waited for."""
    cluster.start_worker("a")
    nfs = mount("nfs", "--read-rate=1M")
    (nfs.behind / "data").write_bytes(bytes(5 << 20))
    began = time.monotonic()
    assert works(user, "--stage", "data", "--workdir", nfs.path, cwd=nfs.behind)
    assert time.monotonic() - began > 4, "the mount was not slow, so this has shown nothing"


def test_the_worker_stops_while_a_mount_hangs(cluster, user, mount):
    worker = cluster.start_worker("a", slots=3)
    nfs = mount("nfs")
    user.submit("echo $$ > pid; exec sleep 600")
    pid = user.read_line("pid")
    nfs.hang()
    user.submit("--workdir", nfs.path, "true")
    user.start("run", nfs.path / "tool", ":::", 1)
    wait_for_a_start(worker)
    assert worker.stop(seconds=20) == 0
    assert not is_alive(pid)
