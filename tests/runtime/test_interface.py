"""What the headers declare and the shared libraries export, against what was released."""
import re
import subprocess
from pathlib import Path

import pytest

from harness.mpi import MPIS
from harness.paths import BUILD, SOURCE

HEADERS = SOURCE / "include/vagus"
RELEASES = sorted(Path(__file__).with_name("fixtures").glob("interface-*.c"))
LIBRARIES = ["vagus", *(f"vagus-{mpi}" for mpi in MPIS)]
PRIVATE = {"vagus_private_fail@@VAGUS_PRIVATE", "vagus_private_farm_create@@VAGUS_PRIVATE"}
FUNCTION_TYPES = {"vagus_function", "vagus_job_visitor", "vagus_output_handler"}
PLAIN_HEADERS = ["runtime", "dispatch", "jobs", "pool"]


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def calls_in(path):
    code = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
    return set(re.findall(r"\b(vagus_\w+)\(", code)) - FUNCTION_TYPES


def symbols_of(library, which):
    listed = output_of("nm", "--dynamic", which, "--format=posix", BUILD / f"lib/lib{library}.so")
    return {name for name, kind, *_ in map(str.split, listed.splitlines()) if kind != "A"}


def compile_only(compiler, *arguments, **options):
    mpi = output_of("pkg-config", "--cflags-only-I", "mpich").replace("-I", "-isystem").split()
    output_of(compiler, "-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror",
              f"-I{HEADERS.parent}", *mpi, *arguments, **options)


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_exports_the_released_calls_under_their_versions_and_no_more(library):
    first_in = {}
    for release in RELEASES:
        for call in calls_in(release):
            first_in.setdefault(call, release.stem.removeprefix("interface-"))
    expected = {f"{call}@@VAGUS_{version}" for call, version in first_in.items()
                if call.startswith("vagus_mpi_") == (library != "vagus")}
    assert symbols_of(library, "--defined-only") == \
        expected | (PRIVATE if library == "vagus" else set())
    assert f"soname: [lib{library}.so.0]" in output_of("readelf", "-d",
                                                       BUILD / f"lib/lib{library}.so")


def test_the_headers_keep_what_was_released():
    for release in RELEASES:
        compile_only("cc", release)
    declared = set().union(*(calls_in(HEADERS / f"{name}.h")
                             for name in (*PLAIN_HEADERS, "mpi")))
    assert declared == set().union(*map(calls_in, RELEASES))


def test_every_call_is_in_a_man_page():
    pages = "".join(page.read_text() for page in (SOURCE / "docs/man").glob("*.3"))
    named = set(re.findall(r"vagus_\w+", " ".join(re.findall(r"\.SH NAME\n(.*?)\\-", pages, re.S))))
    assert named >= set().union(*map(calls_in, RELEASES))


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_neither_exits_nor_prints_nor_takes_signals(library):
    imported = {name.partition("@")[0] for name in symbols_of(library, "--undefined-only")}
    assert "malloc" in imported
    if "CMAKE_BUILD_TYPE:STRING=Debug" in (BUILD / "CMakeCache.txt").read_text():
        imported.discard("__assert_fail")  # utlist's assertions, which other builds leave out
    assert not imported & {"exit", "_exit", "abort", "__assert_fail", "stdout", "stderr", "printf",
                           "puts", "perror", "syslog", "signal", "sigaction", "signalfd"}


@pytest.mark.parametrize("header", [*PLAIN_HEADERS, "mpi"])
@pytest.mark.parametrize("compiler, language, standard",
                         [("cc", "c", "c99"), ("c++", "c++", "c++11")])
def test_each_header_stands_alone(header, compiler, language, standard):
    compile_only(compiler, f"-std={standard}", "-x", language, "-",
                 input=f"#include <vagus/{header}.h>\n")


def test_a_cpp_program_finds_every_call(tmp_path):
    calls = sorted(set().union(*(calls_in(HEADERS / f"{name}.h") for name in PLAIN_HEADERS)))
    program = "#include <vagus/pool.h>\n" + "".join(
        f"auto *uses_{call} = {call};\n" for call in calls)
    output_of("c++", f"-I{HEADERS.parent}", "-c", "-o", tmp_path / "uses.o", "-x", "c++", "-",
              input=program)
    assert output_of("nm", "--undefined-only", "--format=just-symbols",
                     tmp_path / "uses.o").split() == calls
