"""`vagus submit -n`, and what runs inside it."""
import re
import signal

import pytest

from harness.mpi import MPIS
from harness.user import held, is_alive
from harness.waiting import wait_for
from lab import INSTALLED, run_script, script

PROGRAMS = {mpi: INSTALLED / f"tests/bin/mpi-{mpi}" for mpi in MPIS}
LAUNCHERS = {"openmpi": "mpirun.openmpi", "mpich": "mpiexec.hydra"}


def hosts_of(lines):
    """Of the ranks of `mpi hello`, which have all met."""
    found = [match for line in lines
             if (match := re.match(r"\d of (\d): sum (\d), node \w+, host (\w+)", line))]
    assert {(int(match[1]), int(match[2])) for match in found} == \
        {(len(found), sum(range(len(found))))}, lines
    return sorted(match[3] for match in found)


def used(lab):
    return {name: node["used"] for name, node in lab.cluster.nodes().items() if node["used"]}


@pytest.mark.parametrize("mpi", MPIS)
def test_prepare_mpirun_and_post_process(lab, first, mpi):
    lines = run_script(first, f"""
        echo "$VAGUS_RANKS on $VAGUS_NODES" >prepared
        vagus mpirun {PROGRAMS[mpi]} hello >ours
        {LAUNCHERS[mpi]} {PROGRAMS[mpi]} hello >plain
        cat prepared""", "-n", 4)
    assert lines == ["4 on a,b"]
    for name in "ours", "plain":
        said = (first.folder / name).read_text()
        assert hosts_of(said.splitlines()) == ["a", "a", "b", "b"]
        assert said.count("node b, host b") == 2
    assert used(lab) == {}


def test_all_its_slots_are_held_and_steps_take_no_others(lab, first, second):
    job = first.submit("-n", 2, "--ranks-per-node", 1, script(first, f"""
        vagus run 'echo $VAGUS_NODE >on.{{}}; {held()}' ::: 1 2 3
        vagus launch sh -c 'echo $VAGUS_TASK of $VAGUS_TASKS' | sort
        vagus do --nodes b hostname"""))
    assert {first.read_line("on.1"), first.read_line("on.2")} == {"a", "b"}
    assert used(lab) == {"a": 1, "b": 1} and not (first.folder / "on.3").exists()
    assert f"waits for slots of job {job}" in first("why", job + 1).stdout
    assert second.lines("run", "echo", ":::", "room") == ["room"]
    first.open()
    first("wait", job)
    assert first.lines("logs", job) == ["0 of 2", "1 of 2", "b"]
    assert first.json("jobs", job)["succeeded"] == 2 and first.json("jobs", job + 1)["step"]


def test_it_waits_for_all_its_slots_and_a_restart_changes_nothing(lab, first, second):
    blocker = second.submit("--nodes", "b", held())
    second.running(1, blocker)
    job = first.submit("-n", 2, "--cpus", 2, script(first, f"""
        vagus run 'echo $VAGUS_NODE $OMP_NUM_THREADS >on.{{}}; {held()}' ::: 1 2 3"""))
    assert first.json("jobs", job)["state"] == "waiting"
    second.open()
    assert {first.read_line("on.1"), first.read_line("on.2")} == {"a 2", "b 2"}
    lab.restart_dispatcher()
    assert used(lab) == {"a": 2, "b": 2} and not (first.folder / "on.3").exists()
    first.open()
    first("wait", job)
    assert first.read_line("on.3") and used(lab) == {}


def test_ranks_have_their_gpus_and_the_script_its_node_s(first):
    lines = run_script(first, """
        echo $CUDA_VISIBLE_DEVICES | tr , '\\n' | sort | xargs
        vagus launch sh -c 'echo $VAGUS_NODE $CUDA_VISIBLE_DEVICES' | sort""",
                       "-n", 4, "--use", "gpu=1")
    assert lines == ["0 1", "a 0", "a 1", "b 0", "b 1"]


def test_a_step_that_is_too_large_is_refused(first):
    lines = run_script(first, """
        vagus launch -n 3 true 2>&1 || echo $?
        vagus do --cpus 2 true 2>&1 || echo $?""", "-n", 2, "--ranks-per-node", 1)
    assert "needs room for 3 at once" in lines[0] and "in which it runs, has 2" in lines[0]
    assert "has no node with the slots" in lines[2] and lines[1::2] == ["2", "2"]


def test_the_script_s_status_is_the_job_s_and_its_steps_end_with_it(lab, first):
    run_script(first, """
        vagus do --nodes b sh -c 'echo $$ >pid; exec sleep 600' &
        until [ -s pid ]; do sleep 0.05; done
        kill -9 $!; exit 3""", "-n", 3, "--exclude", "far", status=1)
    wait_for(lambda: not is_alive(first.read_line("pid")), "the step to end")
    wait_for(lambda: used(lab) == {}, "the slots")


def test_a_lost_node_ends_it(lab, first):
    job = first.submit("-n", 4, script(first, f"echo $$ >pid; {held()}"))
    pid = first.read_line("pid")
    lab.workers["b"].stop()
    try:
        assert "it lost its slots on b" in first("wait", job, status=1).stderr
        assert not is_alive(pid)
    finally:
        lab.start_worker("b")


def test_an_array_of_them_is_a_job_for_each_number(first):
    jobs = first.lines("submit", "--wait", "-n", 2, "--array", "3,7%1", "--output", "out.%a",
                       script(first, "echo $VAGUS_TASK $VAGUS_RANKS"))
    assert [first.read_line(f"out.{number}") for number in (3, 7)] == ["3 2", "7 2"]
    assert first.json("jobs", jobs[1])["after_any"] == [int(jobs[0])]


def test_beside_a_list_n_still_counts_arguments(first):
    job = first.submit("--wait", "-n", 2, "echo", ":::", 1, 2, 3)
    assert sorted(first.lines("logs", job)) == ["1 2", "3"]
    assert "for several nodes give -n" in first("submit", "-N", 2, "true", status=2).stderr


@pytest.mark.parametrize("mpi", MPIS)
def test_without_n_only_usable_nodes_count_and_rank_0_reads_input(first, mpi):
    result = first("mpirun", PROGRAMS[mpi], "read", input="42\n")
    assert sorted(result.stdout.splitlines()) == \
        ["0 read 42", *(f"{rank} read nothing" for rank in (1, 2, 3))]
    assert "far is left out" in result.stderr


@pytest.mark.parametrize("where", [[], ["--local"]])
def test_rank_0_of_a_launch_reads_input(first, where):
    assert sorted(first.lines("launch", *where, "-n", 2, "wc", "-l", input="a\nb\n")) == ["0", "2"]


def test_mpirun_and_launch_can_be_queued_and_left(first):
    gate = first.submit(held())
    jobs = [int(first(*words, "--detach", "--after", gate, "-n", 2, "--ranks-per-node", 1,
                      *program).stdout)
            for words, program in [(["mpirun"], [PROGRAMS["openmpi"], "hello"]),
                                   (["launch"], ["hostname"])]]
    first.open()
    first("wait", *jobs)
    assert hosts_of(first.lines("logs", jobs[0])) == ["a", "b"]
    assert sorted(first.lines("logs", "-f", jobs[1])) == ["a", "b"]


def test_mpi_gets_a_rank_for_each_core_not_thread(lab, first, tmp_path):
    (tmp_path / "siblings").write_text("0-4095\n")
    lists = "/sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list"
    lab.workers["a"].stop()
    lab.hosts["a"].run("sh", "-ec", f"for list in {lists}; do mount --bind $0 $list; done",
                       tmp_path / "siblings")
    lab.start_worker("a")
    try:
        slots_a_core = min(lab.cluster.nodes()["a"]["cores"], 2)
        assert hosts_of(first.lines("mpirun", PROGRAMS["mpich"], "hello")).count("a") == \
            2 / slots_a_core
        assert first.lines("launch", "hostname").count("a") == 2
    finally:
        lab.workers["a"].stop(signal.SIGTERM)
        lab.hosts["a"].run("sh", "-ec", f"umount {lists}")
        lab.start_worker("a")
