"""Ranks on one machine: when they share memory, and who else can reach it."""
import os
import re
import sys

import pytest

from harness.paths import BUILD
from harness.site import Site
from harness.waiting import wait_for

RANKS = BUILD / "tests/bin/ranks"
SHARING = BUILD / "tests/bin/sharing"
# Whichever rank comes first runs the program after the words that follow it.
ONE_RANK = ["sh", "-c", 'mkdir first 2>/dev/null && exec "$@" "$0" count; exec "$0" count', SHARING]
CALLER = """
import os, socket, sys
os.setuid(int(sys.argv[2]))
caller = socket.socket(socket.AF_UNIX)
caller.connect("\\0" + sys.argv[1])
print(len(socket.recv_fds(caller, 1, 1)[1]), "descriptors")
try:
    caller.sendall(b"no handshake at all")
    while caller.recv(100):
        pass
except ConnectionError:
    pass
"""


def launch(local, ranks, *command, **options):
    result = local.run("vagus", "launch", "--local", "-n", ranks, *command, **options)
    assert "check failed" not in result.stderr
    return result.stdout


@pytest.mark.parametrize("words, rings", [
    ("", 1), ("env VAGUS_SHARED_MEMORY=0", 0), ("env VAGUS_ENCRYPT=1", 0),
    ("unshare --ipc --mount", 1)])
def test_what_one_of_two_ranks_is_run_under_decides(local, words, rings):
    assert launch(local, 2, *ONE_RANK, *words.split()) == f"{rings} rings\n"


def test_ranks_that_may_not_make_the_memory_use_tcp(local):
    assert launch(local, 2, "prlimit", "--fsize=65536", SHARING, "count") == "0 rings\n"


def test_only_ranks_in_one_network_namespace_share_memory(network):
    assert Site(network, a=2, b=2).launch(SHARING, "count").stdout == "1 rings\n"


@pytest.mark.slow
def test_peers_beyond_the_64th_are_reached_by_tcp(local):
    assert launch(local, 70, SHARING, "count") == "64 rings\n"


def test_a_rank_sleeps_and_loses_no_message_that_came_while_it_was_away(local):
    before = os.listdir("/dev/shm")
    assert launch(local, 2, SHARING, "absent", check=False) == "0 rings\n"
    assert os.listdir("/dev/shm") == before


@pytest.mark.parametrize("scenario", ["order", "crossing 4"])
@pytest.mark.parametrize("shared", [0, 1])
def test_ranks_on_one_core(local, scenario, shared):
    launch(local, 2, "taskset", "-c", min(os.sched_getaffinity(0)),
           "env", f"VAGUS_SHARED_MEMORY={shared}", RANKS, *scenario.split())


@pytest.mark.parametrize("ranks", [2, 3, 6, 8])
def test_large_sums_have_the_same_bits_by_either_algorithm(local, ranks):
    launch(local, ranks, SHARING, "sums")


@pytest.mark.skipif(not os.environ.get("VAGUS_REAL_ROOT"), reason="a second user needs root")
def test_another_user_gets_no_memory_and_a_caller_without_the_secret_is_dropped(local):
    run = local.start("vagus", "launch", "--local", "-n", 2, RANKS, "pause")
    wait_for(lambda: run.log.count("pauses") == 2, "the ranks")
    name = re.search(r"@(vagus-ring\S+)", local.run("ss", "-Hlx").stdout)[1]
    assert local.run(sys.executable, "-c", CALLER, name, 65534).stdout == "0 descriptors\n"
    assert local.run(sys.executable, "-c", CALLER, name, 0).stdout == "1 descriptors\n"
    (local.folder / "go").touch()
    assert run.wait() == 0 and run.log.count("counts 2") == 2
