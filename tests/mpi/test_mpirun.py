"""`vagus mpirun`, `vagus hostfile` and vagus/mpi.h, with both MPIs, across namespaces."""
import json
import re
import signal
import socket

import pytest

from harness.cluster import Cluster
from harness.farms import TIMED_OUT, failures_among
from harness.firewall import refuse_connections
from harness.mpi import MPIS, mpi_environment, without_noise
from harness.paths import BIN, BUILD
from harness.processes import live_processes
from harness.site import Site
from harness.waiting import wait_for

PROGRAMS = {mpi: BUILD / f"tests/bin/mpi-{mpi}" for mpi in MPIS}


class MpiSite(Site):
    def mpirun(self, *arguments, **options):
        result = self.cluster.vagus("mpirun", *arguments, env={**mpi_environment(), "WORD": "a b"},
                                    **options)
        assert "check failed" not in result.stderr
        result.stderr = without_noise(result.stderr)
        return result

    def start_waiting(self, mpi, *arguments):
        run = self.cluster.host.start(
            BIN / "vagus", "mpirun", "-n", 2, *arguments, PROGRAMS[mpi], "wait",
            env={**mpi_environment(), "VAGUS_DIR": str(self.cluster.folder)})
        wait_for(lambda: not run.running or run.log.count(" waits on ") == 2, "the ranks")
        assert run.running, run.log
        return run


def leftovers():
    return [command for command in live_processes().values()
            if re.search("bin/mpi-|vagus-mpi-seat|orted|hydra|mpirun|/exe ", command)
            and "pytest" not in command]


def assert_cleaned_up():
    wait_for(lambda: not leftovers(), "every process of the job to end")


def test_open_mpi_ranks_are_tasks_with_their_own_resources(network):
    site = MpiSite(network, a=2, b=1)
    result = site.mpirun("-np", 3, "--use", "gpu=1", PROGRAMS["openmpi"], "hello", "x : $(y) 'z'")
    assert sorted(result.stdout.splitlines()) == [
        f"{rank} of 3: sum 3, node {node}, host {node}, task {rank}, gpu {gpu}, word a b, "
        "argument x : $(y) 'z'" for rank, node, gpu in [(0, "a", 0), (1, "a", 1), (2, "b", 0)]]
    assert result.stderr == ""
    assert_cleaned_up()


@pytest.mark.parametrize("mpi", MPIS)
def test_ps_shows_each_rank_and_ctrl_c_ends_all(network, mpi):
    site = MpiSite(network, a=1, b=1)
    run = site.start_waiting(mpi)
    said = {(int(rank), node, int(pid))
            for rank, node, pid in re.findall(r"(\d) waits on (\w) as (\d+)", run.log)}
    wait_for(lambda: said == {(task["task"], task["node"], task["pid"]) for task in
                              json.loads(site.cluster.vagus("ps", "--json").stdout)}, "ps")
    assert {node["used"] for node in site.cluster.nodes().values()} == {1}
    assert run.stop(signal.SIGINT) == -signal.SIGINT
    assert_cleaned_up()


@pytest.mark.parametrize("mpi", MPIS)
def test_the_programs_exit_status_is_passed_on(network, mpi):
    site = MpiSite(network, a=1, b=1)
    result = site.mpirun("-n", 2, "--retries", 1, PROGRAMS[mpi], "fail", 113, check=False)
    assert result.returncode == 113 and "again" not in result.stderr
    assert site.mpirun("-n", 2, PROGRAMS[mpi], "fail", -9, check=False).returncode not in (0, 2)
    assert_cleaned_up()


@pytest.mark.parametrize("mpi, victim", [("openmpi", "a"), ("mpich", "b")])
def test_retries_start_again_without_the_lost_node(network, mpi, victim):
    site = MpiSite(network, a=1, b=1, c=1)
    run = site.start_waiting(mpi, "--retries", 1)
    site.workers[victim].stop()
    wait_for(lambda: not run.running or run.log.count(" waits on ") == 4, "a second start", 60)
    (site.folder / "go").touch()
    assert run.wait() == 0 and "a node was lost" in run.log
    assert set(re.findall(r"ends on (\w) with 1", run.log)) == {"a", "b", "c"} - {victim}
    assert_cleaned_up()


def test_without_retries_a_lost_node_fails_the_run(network):
    site = MpiSite(network, a=1, b=1, c=1)
    run = site.start_waiting("openmpi")
    site.workers["b"].stop()
    assert run.wait() != 0 and "rank 1 on b: node lost" in run.log
    assert_cleaned_up()


def test_a_run_outlives_the_dispatcher(network):
    site = MpiSite(network, a=1, b=1)
    run = site.start_waiting("openmpi")
    site.cluster.vagus("resume", "a")  # returns once the job is in the journal
    site.dispatcher.stop(signal.SIGKILL)
    site.cluster.start_dispatcher()
    (site.folder / "go").touch()
    assert run.wait(60) == 0 and run.log.count(" with 1") == 2


def test_nodes_that_cannot_reach_each_other_are_used_together_only_if_they_must(network):
    site = MpiSite(network, a=1, b=1, c=1)
    refuse_connections(site.hosts["b"], site.hosts["a"])
    result = site.mpirun("-n", 2, PROGRAMS["openmpi"], "hello")
    assert "a cannot reach b" in result.stderr
    assert sorted(re.findall(r"node (\w)", result.stdout)) == ["a", "c"]

    result = site.mpirun("-n", 3, PROGRAMS["openmpi"], "hello")
    assert result.stdout.count("sum 3") == 3 and "goes through the head" in result.stderr


@pytest.mark.parametrize("mpi", MPIS)
def test_a_farm_runs_over_a_communicator(network, mpi):
    site = MpiSite(network, a=1, b=1)
    result = site.mpirun("-n", 2, BUILD / f"tests/bin/farm-{mpi}", "series", 5, 3000)
    assert result.stdout == "3000 results\n" * 2
    job, = json.loads(site.cluster.vagus("jobs", "--all", "--json").stdout)
    assert (job["kind"], job["tasks"], job["state"]) == ("farm", 3000, "done")
    assert site.mpirun("-n", 2, BUILD / f"tests/bin/farm-{mpi}", "cancelling").stdout == \
        "cancelled\n"


@pytest.mark.parametrize("mpi", MPIS)
def test_a_task_that_hangs_times_out_and_the_job_ends_after_its_results(network, mpi):
    site = MpiSite(network, a=2, b=1)
    program = BUILD / f"tests/bin/farm-{mpi}"
    result = site.mpirun("-n", 3, program, "hanging", 300, 120, check=False)
    assert (result.returncode, failures_among(300, result.stdout)) == (124, {120: TIMED_OUT})
    (site.folder / "hung").unlink()
    assert site.mpirun("-n", 2, program, "leaving", check=False).returncode == 124
    assert_cleaned_up()


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("scenario, says", [("overtime", "in time"), ("stranded", "hang in")])
def test_a_rank_that_returns_late_serves_again(network, mpi, scenario, says):
    site = MpiSite(network, a=1, b=1)
    assert says in site.mpirun("-n", 2, BUILD / f"tests/bin/farm-{mpi}", scenario).stdout


@pytest.mark.parametrize("mpi", MPIS)
def test_counts_follow_the_nodes_weights(cgroup, network, mpi):
    site = MpiSite(network, a=1)
    site.cluster.start_worker("b", network.add("b"), cgroup=cgroup(cores=0.5))
    assert sorted(site.mpirun(PROGRAMS[mpi], "counts").stdout.splitlines()) == \
        ["a has 400", "b has 200"]


@pytest.mark.parametrize("mpi", MPIS)
def test_without_a_cluster_it_uses_this_machine(local, mpi):
    result = local.run("vagus", "mpirun", "-n", 2, PROGRAMS[mpi], "hello", env=mpi_environment())
    assert result.stdout.count("of 2: sum 1") == 2 and "no cluster found" in result.stderr


def test_nodes_on_one_machine_are_one_host(local):
    cluster = Cluster(local)
    cluster.start_dispatcher()
    for name in "ab":
        cluster.start_worker(name)
    result = cluster.vagus("mpirun", PROGRAMS["openmpi"], "hello", env=mpi_environment())
    assert sorted(re.findall(r"sum 1, node (\w), host (\S+),", result.stdout)) == \
        [("a", socket.gethostname()), ("b", socket.gethostname())]
    assert cluster.vagus("hostfile").stdout == "127.0.0.1 slots=2\n"


def test_runs_that_cannot_be_say_why(network):
    site = MpiSite(network, a=1, b=1)
    for arguments, status, message in [
            (["-n", 3, PROGRAMS["openmpi"]], 2, "it needs room for 3 at once"),
            (["--mpi", "lam", "true"], 2, "is not openmpi or mpich"),
            (["--mpi", "mpich", "/no/such"], 127, "cannot run /no/such"),
            (["--launcher", "/no/mpirun", PROGRAMS["mpich"]], 2, "cannot run /no/mpirun"),
            (["--timeout", 1, PROGRAMS["mpich"], "wait"], 1, "time limit")]:
        result = site.mpirun(*arguments, check=False)
        assert (result.returncode, message in result.stderr) == (status, True), result.stderr
    result = site.mpirun("--tag", "--pass", "-x  PASSED=yes", "printenv", "PASSED")
    assert "loads no MPI library itself" in result.stderr
    assert sorted(result.stdout.splitlines()) == ["0\tyes", "1\tyes"]
    assert_cleaned_up()


def test_hostfile_lists_the_best_nodes_in_each_format(cgroup, network):
    site = MpiSite(network, b=2)
    slow = network.add("a")
    site.cluster.start_worker("a", slow, cgroup=cgroup(cores=0.25))
    fast = site.hosts["b"].address

    def hostfile(*arguments, **options):
        return site.cluster.vagus("hostfile", *arguments, **options)

    assert hostfile().stdout == f"{fast} slots=2\n{slow.address} slots=1\n"
    assert hostfile("-n", 2, "--mpi", "mpich").stdout == f"{fast}:2\n"
    assert hostfile("-n", 1, "--names").stdout == "b slots=1\n"
    result = hostfile("-n", 4, check=False)
    assert result.returncode == 2 and "more than 3 free slots" in result.stderr


@pytest.mark.parametrize("mpi", MPIS)
def test_under_auto_all_ranks_start_again_away_from_a_loaded_node(cgroup, network, mpi):
    group = cgroup(cores=0.3)
    site = MpiSite(network, a=1)
    site.add("loaded", cgroup=group)
    run = site.cluster.host.start(
        BIN / "vagus", "mpirun", "-n", 2, "--auto", PROGRAMS[mpi], "spin", cwd=site.folder,
        env={**mpi_environment(), "VAGUS_DIR": str(site.cluster.folder)})
    wait_for(lambda: run.log.count(" spins on ") == 2, "the ranks")
    for _ in range(3):
        site.cluster.host.start(BUILD / "tests/bin/mimic", 10, 1, 0, cgroup=group)
    site.add("b", slots=2)

    wait_for(lambda: run.log.count(" spins on ") == 4, "the ranks to start again", 60)
    (site.folder / "go").touch()
    assert run.wait() == 0
    assert "loaded" not in re.findall(r" spins on (\w+)", run.log)[2:]
    assert_cleaned_up()
