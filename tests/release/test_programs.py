"""The release's C examples, as it compiled them, under the present head."""
import subprocess

import pytest

from harness.cluster import Cluster
from harness.mpi import mpi_environment
from harness.paths import BUILD
from harness.release import RELEASE
from harness.user import User

EXAMPLES = RELEASE / "examples"
BUILDS = {"released": RELEASE, "present": BUILD}


def loaded_by(*command):
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return [line.split()[2] for line in listing.splitlines() if " => " in line]


@pytest.fixture(params=BUILDS, ids="{} libvagus".format)
def with_library(request):
    """The words that make an example load that library."""
    folder = BUILDS[request.param] / "lib"
    # A sanitizer's runtime must be the first library of a program.
    runtimes = [path for path in loaded_by("ldd", folder / "libvagus.so") if "san.so" in path]
    words = ["env", f"LD_LIBRARY_PATH={folder}", f"LD_PRELOAD={' '.join(runtimes)}"]
    assert f"{folder}/libvagus.so.0" in loaded_by(*words[:2], "ldd", EXAMPLES / "ring")
    return words


@pytest.fixture(params=BUILDS, ids="{} client".format)
def user(request, network, tmp_path):
    """Node a has the released worker, and node b the present one."""
    cluster = Cluster(network.add("head"))
    cluster.start_dispatcher(metrics=False)
    for name, build in zip("ab", BUILDS.values()):
        cluster.using(build / "bin").start_worker(name, network.add(name))
    return User(cluster.using(BUILDS[request.param] / "bin"), tmp_path)


def test_ranks_and_farms(user, with_library):
    def launch(example, *arguments, options=()):
        return user.lines("launch", *options, *with_library, EXAMPLES / example, *arguments)

    for options in [], ["--encrypt"], ["--local", "-n", 2]:
        assert sorted(launch("ring", options=options)) == [
            "rank 0 heard 1, and all heard 1 together", "rank 1 heard 0, and all heard 1 together"]
    assert launch("primes") == ["78498 primes below 1000000"]
    assert launch("matvec", 100)[-1].endswith("and matches the serial one")
    assert launch("mandelbrot", "-w", 84, "-i", 50, "set.ppm") == [
        "2 workers drew set.ppm", "it matches the serial picture"]
    farm = user.json("jobs", "--all")[0]
    assert (farm["kind"], farm["policy"], farm["succeeded"]) == ("farm", "wrr", 63)


def test_mpi(local, user, with_library):
    if " 4." not in local.run("mpirun.openmpi", "--version").stdout:
        pytest.skip("the last release starts only Open MPI 4")
    printed = user.lines("mpirun", "--mpi", "openmpi", *with_library,
                         EXAMPLES / "mpi_collatz-openmpi", env=mpi_environment())
    assert printed == ["rank 0: 50000 numbers", "rank 1: 50000 numbers",
                       "10753840 steps, which matches the serial count"]


def test_ranks_of_both_libraries_work_in_one_job(user, with_library):
    code = '[ $VAGUS_NODE = a ] && exec "$0"; exec "$@" "$0"'
    assert user.lines("launch", "sh", "-c", code, EXAMPLES / "primes", *with_library) == [
        "78498 primes below 1000000"]


@pytest.mark.parametrize("with_library", ["released"], indirect=True)
@pytest.mark.parametrize("ranks, scenario, said", [
    (2, "count", "0 rings\n"), (4, "sums", ""), (7, "sums", "")])
def test_one_released_rank_among_present_ones_on_one_machine(local, with_library, ranks, scenario,
                                                             said):
    code = f'mkdir first 2>/dev/null && exec "$@" "$0" {scenario}; exec "$0" {scenario}'
    assert local.run("vagus", "launch", "--local", "-n", ranks, "sh", "-c", code,
                     BUILD / "tests/bin/sharing", *with_library).stdout == said
