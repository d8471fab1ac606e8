"""vagus/jobs.h and vagus/pool.h, from C."""
import signal
import subprocess

import pytest

from harness.cluster import Cluster
from harness.paths import BUILD
from harness.waiting import wait_for

JOBS = BUILD / "tests/bin/jobs_test_program"
POOL = BUILD / "tests/bin/pool_test_program"


@pytest.fixture
def cluster(local):
    cluster = Cluster(local)
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", slots=4)
    return cluster


def run(cluster, *command, **options):
    return cluster.host.run(*command, env={**cluster.environment, "WORD": "given"}, umask=0o27,
                            **options).stdout


@pytest.mark.parametrize("scenario", ["one-by-one", "refusals", "thousands"])
def test_jobs(cluster, scenario):
    run(cluster, JOBS, scenario)


def test_each_ending_is_told_apart(cluster):
    assert sorted(run(cluster, JOBS, "results").splitlines()) == [
        "1: ending 0, exit code 3", "2: ending 1, signal 15 (Terminated)",
        "3: ending 2, time limit", "4: ending 0, exit code 0", "4: printed a b", "ended in 3"]


def test_jobs_share_one_connection_and_all_comes_once_across_a_restart(cluster, user):
    program = cluster.host.start(JOBS, "restart", env=cluster.environment, cwd=user.folder,
                                 stdin=subprocess.PIPE)
    program.wait_for_log("half")
    sockets = cluster.host.run("ss", "-xp").stdout
    assert sockets.count(f"pid={program.pid},") == 1
    cluster.dispatcher.stop(signal.SIGKILL)
    program.process.stdin.write(b"\n")
    program.process.stdin.close()
    cluster.start_dispatcher(metrics=False)
    user.open()
    assert program.wait(120) == 0, program.log
    assert len(user.json("jobs", "--all", "--limit", 1000)) == 200


def test_files_of_two_jobs_travel_on_one_connection(network, tmp_path):
    cluster, far, folder = Cluster(network.add("head")), network.add("far"), tmp_path / "work"
    folder.mkdir()
    far.run("mount", "-t", "tmpfs", "tmpfs", folder)
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("far", far, slots=2)
    for name in "tool", "first", "second":
        (folder / name).write_text(name * 500_000)
    run(cluster, JOBS, "files", cwd=folder)
    for name in "first", "second":
        assert (folder / f"{name}.out").read_text() == \
            run(cluster, "sh", "-c", f"cat tool {name} | cksum", cwd=folder)


@pytest.mark.parametrize("where", ["local", "cluster"])
def test_a_pool(cluster, user, where):
    run(cluster, POOL, where)
    assert bool(user.json("jobs", "--all")) == (where == "cluster")
    wait_for(lambda: not user.json("jobs"), "its job to end")
