"""Unchanged MPI programs across private networks that reach only the head."""
import re
import shutil
import signal
import socket

import pytest

from harness.cluster import PORT
from harness.edge import Edge
from harness.mpi import MPIS, mpi_environment
from harness.paths import BUILD
from harness.processes import live_processes
from harness.traffic import MEBIBYTE, bytes_into, tapping
from harness.waiting import wait_for


def mpirun(site, ranks, *arguments, **options):
    return site.cluster.vagus("mpirun", "-n", ranks, *arguments, env=mpi_environment(), **options)


def program(mpi):
    return BUILD / f"tests/bin/mpi-{mpi}"


def nodes_of_ranks(result):
    return [node for _, node in sorted(re.findall(r"(\d) on (\w+):", result.stdout))]


@pytest.mark.parametrize("mpi", MPIS)
def test_what_crosses_is_encrypted_and_the_rest_is_direct(network, mpi):
    site = Edge(network, {"a1": 1, "a2": 1}, {"b1": 1})
    with tapping(site.hosts["a1"], "eth1") as heard:
        result = mpirun(site, 3, program(mpi), "echo", 0, 1, "swordfish")
    assert nodes_of_ranks(result) == ["a1", "a2", "b1"] and "spans" in result.stderr
    assert b"SWORDFISH" in heard and bytes_into(site.head, "side0") < MEBIBYTE

    with tapping(site.hosts["b1"], "eth1") as heard:
        mpirun(site, 3, program(mpi), "echo", 0, 2, "swordfish")
    assert len(heard) > 8 * MEBIBYTE and b"SWORDFISH" not in heard


def test_one_network_is_preferred(network):
    site = Edge(network, {"a1": 1}, {"b1": 1, "b2": 1})
    result = mpirun(site, 2, program("openmpi"), "echo", 0, 1, "x")
    assert nodes_of_ranks(result) == ["b1", "b2"] and "spans" not in result.stderr


def test_a_relay_that_is_stuck_does_not_delay_the_dispatcher(network):
    site = Edge(network, {"a1": 2}, {"b1": 2})
    run = site.head.start("vagus", "mpirun", "-n", 3, program("openmpi"), "wait",
                          env={**mpi_environment(), "VAGUS_DIR": str(site.cluster.folder)})
    wait_for(lambda: not run.running or run.log.count(" waits on ") == 3, "the ranks")
    relay, = (pid for pid, command in live_processes().items() if "vagus-relay" in command)
    site.head.run("kill", "-STOP", relay)
    assert site.cluster.vagus("do", "echo", "served").stdout == "served\n"
    site.head.run("kill", "-CONT", relay)

    site.dispatcher.stop(signal.SIGKILL)
    site.cluster.start_dispatcher(metrics=False)
    (site.folder / "go").touch()
    assert run.wait(60) == 0 and run.log.count(" with 3") == 3, run.log


def test_the_relay_joins_only_those_with_the_jobs_proof(network):
    def answers_to(greeting):
        address = site.head.address, PORT
        with socket.create_connection(address, 30) as one, \
                socket.create_connection(address, 30) as other:
            one.sendall(greeting)
            other.sendall(greeting)
            return one.recv(1), other.recv(1)

    site = Edge(network, {"a1": 1}, {"b1": 1})
    with tapping(site.hosts["b1"], "eth1") as heard:
        run = site.cluster.start_vagus("launch", "-n", 2, BUILD / "tests/bin/ranks", "pause")
        wait_for(lambda: not run.running or run.log.count("pauses") == 2, "the ranks")
    site.add("c", slots=1)
    another = int(site.cluster.vagus("submit", "echo >begun; sleep 600").stdout)
    wait_for((site.folder / "begun").exists, "another job")

    real = re.search(rb"VRL1.{84}", heard, re.S)[0]  # the job, the name and the proof follow
    assert answers_to(real) == (b"\1", b"\1")
    for forged in [real[:4] + another.to_bytes(8, "big") + real[12:], real[:12] + b"x" + real[13:],
                   real[:56] + bytes(32)]:
        assert answers_to(forged) == (b"", b"")
    (site.folder / "go").touch()
    assert run.wait(60) == 0, run.log


@pytest.mark.slow
def test_hpcc_succeeds_across_the_edge(network):
    site = Edge(network, {"a1": 1, "a2": 1}, {"b1": 2})
    shutil.copy("/usr/share/doc/hpcc/examples/_hpccinf.txt", site.folder / "hpccinf.txt")
    assert "spans" in mpirun(site, 4, "hpcc", timeout=900).stderr
    report = (site.folder / "hpccoutf.txt").read_text()
    assert "Success=1" in report and "CommWorldProcs=4" in report
