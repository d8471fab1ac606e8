"""What the tests of jobs have in common."""
import scene
from harness.dashboard import api
from harness.mpi import mpi_environment
from harness.spoof import Metric
from harness.waiting import wait_for
from openapi import checked

FOREIGN = Metric("node_foreign_runnable", tmax=600)


def await_end(job):
    wait_for(lambda: api("job", job=job)["ended"], f"the end of job {job}", 240)
    return checked("job", job=job)


def report_load(monitor, node, foreign):
    monitor.report(node, scene.usual(foreign / 2) | {FOREIGN: foreign})


def run_mpi_until_rank_2_exits(monitor):
    script = ("rank=${OMPI_COMM_WORLD_RANK-$PMI_RANK}; touch rank$rank;"
              "[ $rank = 2 ] || exec sleep 600;"
              "until [ -e rank0 -a -e rank1 -a -e rank3 ]; do sleep 0.05; done; exit 7")
    assert monitor.vagus("mpirun", "--mpi", "openmpi", "-n", 4, "sh", "-c", script, check=False,
                         env=mpi_environment()).returncode == 7
