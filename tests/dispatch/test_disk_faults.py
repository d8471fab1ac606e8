"""A disk under the head that fails or hangs. faulty_disk.c has the faults."""
import signal

import pytest

from harness.user import held
from harness.waiting import wait_for
from jobs import wait_for_job
from preload import preloading

MOST_UNRELEASED = 4096
NUMBERS = [str(number) for number in range(1, 50001)]


@pytest.fixture
def faults(tmp_path):
    folder = tmp_path / "faults"
    folder.mkdir()
    return folder


@pytest.fixture
def dispatcher(cluster, faults):
    yield cluster.start_dispatcher(metrics=False,
                                   entrance=preloading("faulty_disk", DISK_FAULTS=faults))
    for path in faults.glob("*-*"):
        path.unlink()


def restart(cluster, user, dispatcher):
    user.submit("true")  # it returns once all before it is on the disk
    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)


@pytest.mark.parametrize("command", [("submit", "--wait"), ("run",)], ids=["live", "whole"])
def test_a_failed_sync_of_a_spool_loses_no_output(cluster, user, faults, dispatcher, command):
    cluster.start_worker("a")
    (faults / "fail-sync.1").touch()
    user(*command, "seq", ":::", len(NUMBERS))
    wait_for(lambda: not (faults / "fail-sync.1").exists(), "the sync to fail")
    wait_for(lambda: cluster.vagus("submit", "true", check=False).returncode == 0, "a later sync")

    restart(cluster, user, dispatcher)
    assert user.lines("logs", 1) == NUMBERS


def test_nor_the_files_that_a_job_has_staged(cluster, user, faults, dispatcher):
    (user.folder / "input").write_text("staged\n")
    (faults / "fail-sync.1").touch()
    job = user.submit("--stage", "input", "cat input")
    assert not (faults / "fail-sync.1").exists()
    (user.folder / "input").unlink()

    restart(cluster, user, dispatcher)
    cluster.start_worker("a")
    user("wait", job)
    assert user.lines("logs", job) == ["staged"]


def test_a_worker_holds_only_so_much_while_the_journal_fails(cluster, user, faults, dispatcher):
    tasks = MOST_UNRELEASED + 1000
    job = user.submit("--array", f"1-{tasks}", "/bin/true")
    (faults / "fail-journal").touch()
    cluster.start_worker("a", slots=2)
    wait_for(lambda: user.json("jobs", job)["succeeded"] >= MOST_UNRELEASED, "many results", 120)

    cluster.start_worker("b")
    wait_for_job(user, job, "to be finished by another node", 60, succeeded=tasks)
    shares = {node["name"]: node["tasks"] for node in user.json("jobs", job)["nodes"]}
    assert shares["a"] < MOST_UNRELEASED + 100  # some had been sent ahead

    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    wait_for_job(user, job, "to have its results again", 120, state="done", succeeded=tasks)
    assert user.lines("run", "--nodes", "a", "echo", ":::", "back") == ["back"]


def test_a_hung_read_of_a_spool_holds_up_only_its_reader(cluster, user, faults, dispatcher):
    cluster.start_worker("a")
    job = user.submit("--wait", "seq", len(NUMBERS))
    user.submit("true")
    dispatcher.stop()  # so that none of the output is in memory
    cluster.start_dispatcher(metrics=False, entrance=preloading("faulty_disk", DISK_FAULTS=faults))
    (faults / f"hang-read.{job}").touch()
    reader = user.start("logs", job)
    wait_for((faults / "hung").exists, "the read to hang")

    assert user.lines("run", "echo", ":::", "served", timeout=10) == ["served"]
    user("submit", "true", timeout=10)
    (faults / f"hang-read.{job}").unlink()
    assert reader.wait() == 0
    assert reader.log.splitlines() == NUMBERS


def test_clients_are_answered_while_a_write_to_a_spool_hangs(cluster, user, faults, dispatcher):
    cluster.start_worker("a")
    job = user.submit(f"{held()}; seq {len(NUMBERS)}")
    (faults / f"hang-write.{job}").touch()
    user.open()
    wait_for((faults / "hung").exists, "the write to hang")

    for query in ("nodes",), ("jobs", "--all"), ("why", job):
        assert user(*query, timeout=10).stdout
    (faults / f"hang-write.{job}").unlink()
    user("wait", job)
    assert user.lines("logs", job) == NUMBERS
