"""The runtime with no cluster: under `vagus launch`, and started by itself."""
import os
import signal

import pytest

from harness.paths import BUILD
from harness.processes import live_processes
from harness.waiting import wait_for

RANKS = BUILD / "tests/bin/ranks"
HOST = os.uname().nodename


def launch(local, ranks, *arguments, **options):
    result = local.run("vagus", "launch", "--local", "-n", ranks, RANKS, *arguments, **options)
    assert "check failed" not in result.stderr
    return result


def lines(result):
    return sorted(result.stdout.splitlines())


def test_launch_finds_no_cluster_and_says_so(local):
    result = local.run("vagus", "launch", "-np", 3, RANKS, "hello", "a 'b' $(c)")
    assert lines(result) == [f"{rank} of 3 on {HOST} heard {(rank + 2) % 3} a 'b' $(c)"
                             for rank in range(3)]
    assert "no cluster found" in result.stderr


def test_a_program_started_by_itself_uses_the_cores(local):
    core = min(os.sched_getaffinity(0))
    assert lines(local.run("taskset", "-c", core, RANKS, "hello")) == [f"0 of 1 on {HOST} heard 0"]
    result = local.run("env", "VAGUS_RANKS=3", RANKS, "hello")
    assert len(lines(result)) == 3 and result.stderr == ""
    result = local.run("env", "VAGUS_RANKS=many", RANKS, "hello", check=False)
    assert result.returncode != 0 and 'VAGUS_RANKS: "many"' in result.stderr


@pytest.mark.parametrize("ranks, scenario", [
    (3, "order"), (2, "matching"), (2, "requests"), (2, "crossing 24"), (2, "late-send"),
    (2, "wire"), (1, "misuse"), (2, "signals"), (3, "contexts"), (4, "mismatch"),
    (1, "null-rank"), (1, "neighbours 1"), (2, "neighbours 16"), (3, "neighbours 16"),
    (3, "large-parts 12"), (9, "wrong-parts")])
def test_scenario(local, ranks, scenario):
    assert launch(local, ranks, *scenario.split()).stderr == ""


@pytest.mark.parametrize("scenario", ["matching", "requests", "late-send", "signals"])
def test_scenario_over_tcp(local, scenario):
    environment = {**os.environ, "VAGUS_SHARED_MEMORY": "0"}
    assert launch(local, 2, scenario, env=environment).stderr == ""


@pytest.mark.parametrize("scenario", ["order", "crossing 24"])
def test_encrypted(local, scenario):
    local.run("vagus", "launch", "--local", "--encrypt", "-n", 2, RANKS, *scenario.split())


@pytest.mark.parametrize("seed, rounds", [(1, 44), pytest.param(2, 2000, marks=pytest.mark.slow)])
def test_collectives_agree_with_serial_results_for_1_to_9_ranks(local, seed, rounds):
    result = launch(local, 9, "collectives", seed, rounds, timeout=1800)
    assert lines(result) == [f"{size} agree" for size in range(1, 10)]


@pytest.mark.parametrize("seeds", [range(3), pytest.param(range(3, 200), marks=pytest.mark.slow)])
def test_survivors_of_deaths_in_mid_collective_go_on(local, seeds):
    for seed in seeds:
        victims = {seed % 6, (3 * seed + 2) % 6}
        result = launch(local, 6, "deaths", seed, *victims)
        survivors = sorted(set(range(6)) - victims)
        assert lines(result) == [f"{old} is now {new} of {len(survivors)}"
                                 for new, old in enumerate(survivors)]
        assert result.stderr.count("failed (signal 9") == len(victims)


def test_a_loss_that_nobody_makes_up_for_fails_the_launch(local):
    result = launch(local, 3, "notices", check=False)
    assert (result.returncode, result.stdout) == (1, "heard of both\n")
    assert "rank 1 failed (signal 9" in result.stderr


def test_a_lost_neighbour_ends_the_waits_that_need_it(local):
    assert launch(local, 3, "lost-neighbour").stdout == "went on\n"


def test_spawned_ranks_join_the_callers(local):
    assert lines(launch(local, 2, "spawn", 2)) == [
        f"0 of 4 on {HOST}", f"1 of 4 on {HOST}",
        f"2 of 4 on {HOST}, spawned", f"3 of 4 on {HOST}, spawned"]
    assert lines(launch(local, 1, "spawn-command", RANKS, "hello", "it's $HOME")) == [
        f"1 of 2 on {HOST} heard 41 it's $HOME"]


@pytest.mark.parametrize("scenario, message", [
    ("spawn 0", "out of range"), ("spawn 5000", "out of range"),
    ("spawn 1 far", "there is no node far"),
    ("spawn-command true", "ended before it called vagus_init")])
def test_a_spawn_that_cannot_be_is_an_error(local, scenario, message):
    assert message in launch(local, 1, *scenario.split()).stdout


@pytest.mark.parametrize("arguments, message", [
    ("-n 0 true", "-n: "), ("-n 1025 true", "-n: "), ("-n 2", "name a program"),
    ("--local -n 2 /no/such", "cannot run /no/such"), ("--policy best true", "--policy")])
def test_wrong_calls(local, arguments, message):
    result = local.run("vagus", "launch", *arguments.split(), check=False)
    assert result.returncode == 2 and message in result.stderr


def running_ranks():
    return [command for command in live_processes().values() if command.startswith(str(RANKS))]


def test_ctrl_c_ends_every_rank(local):
    launcher = local.start("vagus", "launch", "--local", "-n", 3, RANKS, "endure", 1)
    wait_for(lambda: launcher.log.count("has begun") == 3, "the ranks")
    assert launcher.stop(signal.SIGINT) == -signal.SIGINT
    assert running_ranks() == []


def test_connections_outlive_the_launcher(local):
    launcher = local.start("vagus", "launch", "--local", "-n", 2, RANKS, "pause")
    wait_for(lambda: launcher.log.count("pauses") == 2, "the ranks")
    launcher.stop(signal.SIGKILL)
    (local.folder / "go").touch()
    wait_for(lambda: not running_ranks(), "the ranks to end")
    assert launcher.log.count("counts 2") == 2
