"""The programs and commands of the README, c-api.md and mpi.md, against an installation."""
import os
import re
import shutil
import subprocess

import pytest

from harness.mpi import mpi_environment
from harness.paths import BUILD, SANITIZED, SOURCE
from harness.site import Site


def test_the_manual_shows_the_examples_as_they_are():
    page = (SOURCE / "docs/c-api.md").read_text()
    for name in "primes.c", "ring.c":
        assert f"```c\n{(SOURCE / 'examples' / name).read_text()}```" in page


@pytest.mark.parametrize("name, commands",
                         [("README", 2), ("docs/c-api", 11), ("docs/mpi", 6)])
def test_each_command_prints_what_the_page_shows(network, tmp_path, name, commands):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True,
                   stdout=subprocess.DEVNULL)
    site = Site(network, n1=1, n2=1)
    shutil.copy(SOURCE / "examples/mpi_collatz.c", site.folder)
    compiler = f"cc -fsanitize={os.environ['VAGUS_SANITIZE']}" if SANITIZED else "cc"
    environment = {
        **mpi_environment(), "VAGUS_DIR": str(site.cluster.folder), "VAGUS_RANKS": "2",
        "PKG_CONFIG_PATH": str(next(prefix.glob("**/vagus.pc")).parent),
        "LD_LIBRARY_PATH": str(next(prefix.glob("**/libvagus.so")).parent)}

    page = (SOURCE / f"{name}.md").read_text()
    for code, file in re.findall(r"^```c\n(.*?)^```\s*```console\n\$ \S+ (\S+)", page, re.S | re.M):
        (site.folder / file).write_text(code)
    shown = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page, re.M)
    assert len(shown) == commands
    for command, output in shown:
        command = re.sub("^cc", compiler, command)
        assert site.head.run("sh", "-c", command, env=environment).stdout == output, command
