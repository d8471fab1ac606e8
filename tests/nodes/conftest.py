"""A site where people have a share of a Slurm cluster, or ssh, and no root."""
import os
import subprocess
from contextlib import closing

import pytest

from dispatch.people import NUMBERS, accounts
from harness.cluster import Cluster
from harness.paths import BUILD
from harness.slurm import Slurm
from harness.user import User
from login import Login


@pytest.fixture
def programs(real_root, tmp_path):
    """The folder of our programs, where the users `first` and `second` can reach it. Only machines
    that are added later see it."""
    prefix = tmp_path / "opt vagus"
    prefix.mkdir()
    subprocess.run(["mount", "--bind", "-o", "ro", BUILD, prefix], check=True)
    try:
        with accounts(tmp_path):
            yield prefix / "bin"
    finally:
        subprocess.run(["umount", prefix], check=True)


@pytest.fixture
def home(tmp_path):
    """The first user's. Every machine has it."""
    folder = tmp_path / "first's home"
    (folder / "tmp").mkdir(parents=True)
    for path in folder, folder / "tmp":
        os.chown(path, NUMBERS["first"], NUMBERS["first"])
    return folder


@pytest.fixture
def slurm(programs, network):
    with closing(Slurm(network)) as running:
        yield running


@pytest.fixture
def login(slurm, home, programs):
    """With our imitations of sbatch and its kin first on PATH, as for a workflow engine."""
    return Login(slurm.login, "first", home, programs, SLURM_CONF=slurm.environment["SLURM_CONF"],
                 PATH=f"{programs.parent}/libexec/vagus/slurm:{programs}:/usr/bin:/bin")


@pytest.fixture
def owner(login, programs, home):
    """Has a head without nodes on the login node."""
    return User(Cluster(login).using(programs).up("--nodes", 0, "--unicast"), home)
