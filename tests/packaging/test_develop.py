"""Programs that are built against an installation, with pkg-config or CMake alone."""
import os
import shlex
import shutil

import pytest

from harness.cluster import start_ready
from harness.mpi import MPIS, mpi_environment
from harness.paths import SANITIZED, SOURCE
from manual import steps

PRIMES = "78498 primes below 1000000\n"
BY_HAND, PROJECT = steps("Building against it")


@pytest.fixture
def shell(host, prefix):
    """Runs shell code beside a copy of the installed examples."""
    shutil.copytree(prefix / "share/doc/vagus/examples", host.folder, dirs_exist_ok=True)
    environment = {**mpi_environment(), "CMAKE_PREFIX_PATH": str(prefix),
                   "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}
    if SANITIZED:
        # A program needs the sanitizers that its library has.
        wrapper = host.folder / "cc"
        wrapper.write_text(f'#!/bin/sh\nexec {shutil.which("cc")} '
                           f'-fsanitize={os.environ["VAGUS_SANITIZE"]} "$@"\n')
        wrapper.chmod(0o755)

    def run(code, **options):
        return host.run("sh", "-ec", f"PATH=$PWD:$PATH\n{code}", env=environment, **options)
    return run


def test_an_example_builds_with_pkg_config(shell, prefix):
    # A shell's $( ) cannot pass on a folder that has a space in its name.
    flags = shell("pkg-config --cflags --libs vagus").stdout.strip()
    assert f"-I{prefix}/include" in shlex.split(flags)
    code = BY_HAND.replace("$(pkg-config --cflags --libs vagus)", flags)
    assert shell(code).stdout == PRIMES
    assert f"libvagus.so.0 => {prefix}/" in shell("ldd primes").stdout


@pytest.mark.parametrize("mpi", MPIS)
def test_an_mpi_example_builds_with_pkg_config(host, shell, mpi):
    start_ready(host, "vagus", "up", "--slots", 2)
    shutil.copy(SOURCE / "tests/harness/orderly_finalize.c", host.folder)
    sources = "mpi_collatz.c orderly_finalize.c" if mpi == "mpich" else "mpi_collatz.c"
    shell(f"pkg-config --cflags --libs vagus-{mpi} | xargs cc {sources} -o collatz")
    assert "matches the serial count" in shell(f"vagus mpirun -n 2 --mpi {mpi} ./collatz").stdout


def test_the_examples_build_with_cmake(host, shell):
    (host.folder / "CMakeLists.txt").write_text(PROJECT + """
        find_package(vagus 0.1 REQUIRED COMPONENTS openmpi mpich OPTIONAL_COMPONENTS other)
        foreach(mpi IN ITEMS openmpi mpich)
            add_executable(${mpi} mpi_collatz.c)
            target_link_libraries(${mpi} vagus::${mpi})
        endforeach()""")
    shell("cmake -G Ninja -B made && cmake --build made")
    assert shell("made/primes").stdout == PRIMES
    for mpi in MPIS:
        libraries = shell(f"ldd made/{mpi}").stdout
        assert f"libvagus-{mpi}.so.0" in libraries and "not found" not in libraries


@pytest.mark.parametrize("wish, message", [("COMPONENTS other", "libvagus-other is not installed"),
                                           ("99", 'requested version "99"')])
def test_cmake_says_what_is_missing(host, shell, wish, message):
    (host.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.17)
        project(wishful C)
        find_package(vagus {wish} REQUIRED)""")
    result = shell("cmake -G Ninja -B made -DCMAKE_C_COMPILER_WORKS=ON", check=False)
    assert result.returncode == 1
    assert message in " ".join(result.stderr.split())
