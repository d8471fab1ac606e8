"""The MPIs that sites have, on the hosts that they have."""
import os
import re
from pathlib import Path

import pytest

from harness.edge import Edge
from harness.mpi import MPIS, mpi_environment
from harness.paths import BIN, BUILD, SOURCE
from harness.peers import NEWER_MPIS
from harness.site import Site

VERSIONS = {"openmpi": "Open MPI v5.", "mpich": r"MPICH Version:\s+4."}
IN_ALLOCATION = {"SLURM_JOBID": "7", "SLURM_JOB_ID": "7", "SLURM_NODELIST": "other",
                 "SLURM_JOB_NODELIST": "other", "SLURM_NNODES": "1", "SLURM_TASKS_PER_NODE": "1",
                 "SLURM_JOB_CPUS_PER_NODE": "1"}


def mpirun(site, *arguments, check=True, **variables):
    return site.cluster.vagus("mpirun", "-n", 2, "--timeout", 60, *arguments, check=check,
                              env={**mpi_environment(), **variables})


def with_container_bridges(site):
    for host in site.hosts.values():
        host.run("ip", "-batch", "-", input="link add docker0 type bridge\n"
                 "link add inner master docker0 up type veth peer name outer\nlink set outer up\n"
                 "address add 172.17.0.1/16 dev docker0\nlink set docker0 up\n")
    return site


def installed(package):
    if not (NEWER_MPIS / package).exists():
        pytest.skip(f"needs {package} from conda-forge, which scripts/fetch-mpis installs")
    return NEWER_MPIS / package


def built_for(prefix, site, headers=None):
    program = site.folder / "hello"
    site.head.run("cc", Path(__file__).with_name("hello.c"),
                  SOURCE / "tests/harness/orderly_finalize.c", "-o", program,
                  f"-I{headers or prefix}/include", f"-L{prefix}/lib", "-lmpi",
                  f"-Wl,--enable-new-dtags,-rpath,{prefix}/lib")
    return program


def assert_ran(result, mpi):
    assert "WARNING" not in result.stderr
    assert sorted(re.findall(rf"(\w) has 1 from {VERSIONS[mpi]}", result.stdout)) == ["a", "b"]


@pytest.mark.parametrize("mpi", MPIS)
def test_debians_run_inside_slurm_on_nodes_that_share_an_address(network, mpi):
    site = with_container_bridges(Site(network, a=1, b=1))
    result = mpirun(site, BUILD / f"tests/bin/mpi-{mpi}", "hello", **IN_ALLOCATION)
    assert sorted(re.findall(r"sum 1, node (\w)", result.stdout)) == ["a", "b"]


@pytest.mark.slow
@pytest.mark.parametrize("mpi", MPIS)
def test_a_newer_one_gets_its_own_launcher(network, mpi):
    site = with_container_bridges(Site(network, a=1, b=1))
    assert_ran(mpirun(site, built_for(installed(mpi), site), **IN_ALLOCATION), mpi)


@pytest.mark.slow
@pytest.mark.parametrize("mpi", MPIS)
def test_a_script_gets_the_mpi_on_path(network, mpi):
    site = Site(network, a=1, b=1)
    program = built_for(installed(mpi), site)
    path = f"{installed(mpi)}/bin:{os.environ['PATH']}"
    assert_ran(mpirun(site, "sh", "-c", program, PATH=path), mpi)


@pytest.mark.slow
@pytest.mark.parametrize("mpi", MPIS)
def test_a_batch_script_calls_a_newer_ones_own_launcher(network, mpi):
    site = Site(network, a=1, b=1)
    program = built_for(installed(mpi), site)
    environment = {**mpi_environment(), "PATH": f"{BIN}:{installed(mpi)}/bin:/usr/bin:/bin",
                   "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    job = site.cluster.vagus("submit", "-n", 2, "--timeout", 60, f"mpiexec -n 2 {program}",
                             env=environment).stdout.strip()
    site.cluster.vagus("wait", job, check=False)
    assert_ran(site.cluster.vagus("logs", job), mpi)


@pytest.mark.slow
@pytest.mark.parametrize("mpi", MPIS)
def test_a_newer_one_crosses_the_edge(network, mpi):
    site = Edge(network, {"a": 1}, {"b": 1})
    assert_ran(mpirun(site, built_for(installed(mpi), site)), mpi)


@pytest.mark.slow
def test_intels_is_refused_by_name_and_its_programs_run_on_mpich(network):
    site = Site(network, a=1, b=1)
    program = built_for(installed("impi_rt"), site, headers=installed("mpich"))
    result = mpirun(site, program, check=False)
    assert result.returncode == 2 and "Intel MPI is not supported" in result.stderr
    assert_ran(mpirun(site, program, LD_LIBRARY_PATH=f"{installed('mpich')}/lib"), "mpich")
