"""The examples across namespaces, against results that are worked out here."""
import re

import pytest

from harness.mpi import MPIS, mpi_environment
from harness.paths import BUILD, SOURCE
from harness.site import Site

EXAMPLES = BUILD / "examples"


def test_a_whole_farm_fits_in_30_lines(network):
    assert len((SOURCE / "examples/primes.c").read_text().splitlines()) <= 30
    assert Site(network, a=1, b=1).launch(EXAMPLES / "primes").stdout == \
        "78498 primes below 1000000\n"


def test_matvec_splits_by_weight(cgroup, network):
    site = Site(network, a=1)
    site.add("b", cgroup=cgroup(cores=0.5))
    total = sum((column % 7 + 1) / (row + 2 * column + 1)
                for row in range(300) for column in range(300))
    assert site.launch(EXAMPLES / "matvec", 300).stdout.splitlines() == [
        "rank 0 on a: 200 columns", "rank 1 on b: 100 columns",
        f"the product sums to {total:.6f}, and matches the serial one"]


def test_matvec_takes_more_ranks_than_columns(local):
    result = local.run("vagus", "launch", "--local", "-n", 3, EXAMPLES / "matvec", 1)
    assert "sums to 1.000000, and matches" in result.stdout


def test_halo_gives_the_serial_result_with_any_ranks(network):
    heat = [0, *(cell % 810 for cell in range(1, 1201)), 0]
    for _ in range(500):
        heat[1:-1] = [(a + 2 * b + c) / 4 for a, b, c in zip(heat, heat[1:], heat[2:])]
    site = Site(network, a=2, b=1)
    for ranks in 1, 2, 3:
        assert site.launch("-n", ranks, EXAMPLES / "halo").stdout == \
            f"cell {heat.index(max(heat))} is the hottest, at {max(heat):.9f}\n"


def stays_bounded(point, steps):
    value = 0
    for _ in range(steps - 1):
        value = value * value + point
        if abs(value) > 2:
            return False
    return True


def test_mandelbrot_draws_the_set(network):
    site = Site(network, a=1, b=2)
    result = site.launch(EXAMPLES / "mandelbrot", "-w", 84, "-i", 50, "set.ppm")
    assert result.stdout == "3 workers drew set.ppm\nit matches the serial picture\n"
    job, = site.jobs()
    assert (job["policy"], job["succeeded"]) == ("wrr", 63)

    header, pixels = (site.folder / "set.ppm").read_bytes().split(b"255\n", 1)
    assert header == b"P6\n84 63\n"
    pitch = 3.2 / 84
    assert [blue == 0 for blue in pixels[2::3]] == [
        stays_bounded(complex(pitch * column - 2.2, pitch * (row - 31.5)), 50)
        for row in range(63) for column in range(84)]

    for options in ["-s"], ["-t", 5]:
        site.launch(EXAMPLES / "mandelbrot", *options, "-w", 84, "-i", 50, "other.ppm")
        assert (site.folder / "other.ppm").read_bytes() == (site.folder / "set.ppm").read_bytes()


def collatz_steps(limit):
    known = [0, 0]
    for number in range(2, limit + 1):
        value, steps = number, 0
        while value >= number:
            value, steps = 3 * value + 1 if value % 2 else value // 2, steps + 1
        known.append(steps + known[value])
    return sum(known)


@pytest.mark.parametrize("mpi", MPIS)
def test_the_mpi_program_balances_by_weight(cgroup, network, mpi):
    site = Site(network, a=1)
    site.add("b", cgroup=cgroup(cores=0.6))
    result = site.cluster.vagus("mpirun", BUILD / f"tests/bin/collatz-{mpi}", env=mpi_environment())
    assert result.stdout.splitlines() == [
        "rank 0: 62500 numbers", "rank 1: 37500 numbers",
        f"{collatz_steps(100000)} steps, which matches the serial count"]


def linpack(site, *arguments, **options):
    return site.head.run(SOURCE / "examples/linpack", *arguments, timeout=280,
                         env={**mpi_environment(), "VAGUS_DIR": str(site.cluster.folder)},
                         **options)


def test_hpcc_reports_success(network):
    site = Site(network, a=1, b=1)
    solving, outcome = linpack(site, "--size", 200).stdout.splitlines()
    assert solving == "Solving 200 equations on 1 x 2 ranks: a, b"
    assert float(re.fullmatch(r"(\S+) GFLOP/s, in \S+ s; hpcc reports success", outcome)[1]) >= 0
    result = linpack(site, "-n", 3, check=False)
    assert result.returncode == 1 and "more than 2 free slots" in result.stderr


@pytest.mark.slow
def test_linpack_sizes_itself_to_the_memory(cgroup, network):
    site = Site(network)
    for name in "ab":
        site.add(name, cgroup=cgroup(memory=100 << 20))
    trial, full = map(int, re.findall(r"Solving (\d+)", linpack(site, "--seconds", 3600).stdout))
    assert trial < full and 0.4 < 8 * full ** 2 / (200 << 20) <= 0.7
