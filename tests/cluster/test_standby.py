"""A second head on the same state folder takes over from one that is killed, frozen or cut off."""
import itertools
import json
import signal
from contextlib import closing

import pytest

from harness.cluster import Cluster
from harness.heads import FAULTS, Heads
from harness.mpi import mpi_environment
from harness.paths import BUILD
from harness.user import User, held
from harness.waiting import wait_for

RANKS = BUILD / "tests/bin/ranks"


@pytest.fixture
def heads(real_root, network):
    with closing(Heads(network, slots=3)) as both:
        yield both


def starts(user):
    return sorted((user.folder / "starts").read_text().split())


def take_turns(heads, faults):
    """In each round one job has ended, one runs throughout, and one ends while no head serves."""
    user, accepted = heads.user, {}

    def submit(name, gate):
        script = f"echo {name} >>starts; {held(gate)}; echo {name}"
        accepted[user.submit(script)] = name

    submit("long", "end")
    for number, fault in enumerate(faults):
        submit(f"ended{number}", "/")
        user("wait", max(accepted))
        submit(f"running{number}", f"go{number}")
        wait_for(lambda: len(starts(user)) == len(accepted), "the tasks to start")
        heads.fail(fault)
        user.open(f"go{number}")
        heads.await_work()
        heads.standby.recover()
    user.open("end")
    user("wait", *accepted)
    assert starts(user) == sorted(accepted.values())
    assert {job: user("logs", job).stdout.strip() for job in accepted} == accepted


@pytest.mark.parametrize("fault", FAULTS)
def test_no_job_is_lost_and_no_task_starts_again(heads, fault):
    take_turns(heads, [fault])


@pytest.mark.slow
def test_fifty_takeovers(heads):
    take_turns(heads, itertools.islice(itertools.cycle([*FAULTS, "kill"]), 50))


def test_the_standby_serves_history_and_the_dashboard(heads):
    def ask(head, route):
        answer = head.machine.run("curl", "-sf", f"{head.cluster.dashboard}/api/v1/{route}",
                                  check=False)
        return json.loads(answer.stdout) if answer.returncode == 0 else None

    def measured(head):
        history = ask(head, "history?host=n2&metric=cpu_num&range=15m")
        return history and {time for time, value in zip(history["times"],
                                                        history["series"][0]["values"]) if value}

    job = heads.user.submit("--name", "before", "true")
    heads.user("wait", job)
    # The first and the last row may have too few samples for the archive to keep them.
    before = wait_for(lambda: sorted(measured(heads.serving) or ())[1:-1], "samples", 60)
    assert heads.serving.supervisor.stop() == 0
    heads.await_work()
    wait_for(lambda: min(before) in (now := measured(heads.standby) or ())
             and max(now) > max(before) + 3, "old and new samples on the standby", 60)
    assert ask(heads.standby, f"job?job={job}")["name"] == "before"


def test_mpi_goes_on_and_a_rank_group_can_shrink_under_the_next_head(heads):
    user = heads.user
    mpi = heads.nodes["n1"].start(
        "vagus", "mpirun", "-n", 2, "--ranks-per-node", 1, BUILD / "tests/bin/mpi-openmpi", "wait",
        cwd=user.folder, env={**mpi_environment(), "VAGUS_DIR": str(user.cluster.folder)})
    wait_for(lambda: not mpi.running or mpi.log.count(" waits on ") == 2, "MPI's ranks")
    run = user.start("launch", "-n", 3, RANKS, "endure", 2)
    wait_for(lambda: not run.running or run.log.count("has begun") == 3, "the ranks")
    heads.fail("kill")
    heads.await_work()
    user.open()
    assert mpi.wait(60) == 0 and mpi.log.count(" with 1") == 2, mpi.log
    victim = next(task for task in user.running(3) if task["task"] == 1)
    heads.nodes[victim["node"]].run("kill", "-KILL", victim["pid"])
    assert run.wait(60) == 0, run.log
    assert "0 is now 0 of 2" in run.log and "2 is now 1 of 2" in run.log


def test_a_head_that_began_alone_gets_a_standby_and_its_nodes_learn_of_it(network, tmp_path):
    first = Cluster(network.add("first"), tmp_path / "state").up("--nodes", 0)
    node = first.join("n1", network.add("n1"))
    second = Cluster(network.add("second"), first.folder).up("--standby", "--nodes", 0)
    second.supervisor.wait_for_log("stands by")
    node.wait_for_log(second.address)
    first.supervisor.stop(signal.SIGKILL)
    wait_for(lambda: second.vagus("nodes", check=False).returncode == 0, "the second to serve")
    assert "serving, with term 2" in second.supervisor.log
    assert User(second, tmp_path)("do", "printenv", "VAGUS_NODE").stdout == "n1\n"
