"""Farms with no cluster."""
import json
import os
from collections import Counter

import pytest

from harness.farms import (CRASH, CRASH_ONCE, FARM, FATAL, RAN, TIMED_OUT, failures_among,
                           results_in)
from harness.paths import BUILD

POLICIES = ["adaptive", "wrr", "pull", "static"]


def farm(local, ranks, *arguments, fixed=False, policy="adaptive", **options):
    result = local.run("env", *["FIXED=1"] * fixed, "vagus", "launch", "--local", "-n", ranks,
                       "--policy", policy, FARM, *arguments, **options)
    assert "check failed" not in result.stderr
    return result


@pytest.mark.parametrize("policy", POLICIES)
def test_every_task_has_one_right_result(local, policy):
    assert farm(local, 3, "mixture", POLICIES.index(policy), 8000, policy=policy).stdout == \
        "8000 results\n"


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_many_mixtures(local, seed):
    assert farm(local, 1 + seed % 9, "mixture", seed, 100000, policy=POLICIES[seed % 4],
                fixed=seed % 3 == 0).stdout == "100000 results\n"


def test_a_program_started_by_itself_has_a_worker_for_each_core(local):
    result = local.run("env", "VAGUS_RANKS=3", FARM, "alike", 30, 5000)
    assert "3 workers\n" in result.stdout and result.stderr == ""
    assert {each.rank for each in results_in(result.stdout)} == {1, 2, 3}


def test_a_leader_without_workers_runs_the_tasks(local):
    result = farm(local, 1, "alike", 5, 0, fixed=True)
    assert [(each.task, each.rank) for each in results_in(result.stdout)] == \
        [(task, 0) for task in range(5)]


def test_static_deals_evenly(local):
    # Tasks under 3 ms travel in batches, and the rest of one that is held up is dealt anew.
    result = farm(local, 4, "alike", 300, 3000, fixed=True, policy="static")
    assert Counter(each.rank for each in results_in(result.stdout)) == {1: 100, 2: 100, 3: 100}


def test_farms_follow_each_other_on_one_group(local):
    assert farm(local, 3, "series", 1, 500, fixed=True).stdout == "500 results\n" * 2


@pytest.mark.parametrize("ranks, scenario, says", [
    (3, "surprise", "shared"), (2, "cancelling", "cancelled"), (2, "misuse", "refused"),
    (2, "overtime", "in time"), (4, "absent", "timed out"), (2, "leaving", "left")])
def test_scenario(local, ranks, scenario, says):
    assert farm(local, ranks, scenario, fixed=True).stdout == says + "\n"


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("policy", POLICIES)
def test_a_dead_ranks_tasks_run_again(local, policy, fixed):
    result = farm(local, 2, "alike", 3000, 0, CRASH_ONCE, 1500, fixed=fixed, policy=policy)
    results = {each.task: each for each in results_in(result.stdout)}
    assert len(results) == 3000 and {each.outcome for each in results.values()} == {RAN}
    assert results[1500].attempts == 2 and "failed (signal 9" in result.stderr


def test_a_task_that_kills_its_ranks_is_given_up_alone(local):
    results = results_in(farm(local, 2, "alike", 3000, 0, CRASH, 1500).stdout)
    assert len(results) == 3000
    assert [(each.task, each.outcome, each.attempts) for each in results if each.outcome != RAN] \
        == [(1500, FATAL, 3)]


@pytest.mark.parametrize("ranks, fixed, policy", [
    (1, False, "adaptive"), (3, True, "pull"), (3, True, "static"), (2, False, "wrr")])
def test_a_task_that_hangs_times_out_alone(local, ranks, fixed, policy):
    result = farm(local, ranks, "hanging", 2000, 1020, fixed=fixed, policy=policy)
    assert failures_among(2000, result.stdout) == {1020: TIMED_OUT}
    assert result.stderr.count("failed (signal 9") == 1


def test_a_time_limit_holds_in_a_program_started_by_itself(local):
    result = local.run("env", "VAGUS_RANKS=1", FARM, "hanging", 20, 0)
    assert failures_among(20, result.stdout) == {0: TIMED_OUT}


def test_a_crash_within_the_time_limit_is_no_timeout(local):
    result = local.run("env", "LIMITED=1", "VAGUS_RANKS=1", FARM, "alike", 20, 0, CRASH, 5)
    assert failures_among(20, result.stdout) == {5: FATAL}


def test_a_leader_without_workers_does_not_run_a_task_with_a_time_limit(local):
    assert farm(local, 2, "stranded", fixed=True).stdout == \
        "task 1 has a time limit, so it needs a rank besides the leader, and the farm has none\n"


def test_workers_hear_of_their_leaders_death(local):
    result = farm(local, 3, "dying", fixed=True, check=False)
    assert result.returncode == 1
    assert result.stdout.count("the farm has lost its leader: rank 0") == 2


def test_advice_without_a_cluster_is_this_machine(local):
    advice = json.loads(local.run(BUILD / "tests/bin/advise").stdout)
    assert [(node["name"], node["up"]) for node in advice["nodes"]] == [(os.uname().nodename, 1)]
    assert advice["shares"] == [600]


def test_a_named_cluster_that_is_not_there_is_an_error(local):
    result = local.run("env", "VAGUS_DIR=/no/such", BUILD / "tests/bin/advise", check=False)
    assert result.returncode == 1 and "no dispatcher answers at /no/such" in result.stdout
