"""submitit, dask-jobqueue and Parsl, as conda-forge has them. Each reports the fates in its own
way, and none is left waiting."""
import textwrap

import pytest

from harness.peers import ENGINES

PYTHON = ENGINES / "bin/python"
PRELUDE = """
import os, subprocess, time
FATES = ["hungry", "cancelled", "lost"]

def meet(fate):
    import os, time
    if fate == "fails":
        raise ValueError(fate)
    while fate == "hungry" and not os.path.exists("together"):
        time.sleep(0.05)
    if fate == "hungry":
        return len(b"x" * 2**31)
    if fate != "fine":
        with open(fate + ".at", "w") as file:
            print("{VAGUS_JOB}.{VAGUS_TASK} {VAGUS_NODE}".format(**os.environ), file=file)
        time.sleep(600)
    return fate

def report(fate, get):
    try:
        print("FATE", fate, get(), flush=True)
    except Exception as error:
        print("FATE", fate, type(error).__name__, flush=True)

def states():
    return subprocess.check_output("sacct -XnP -o state", shell=True, text=True).split()
"""

pytestmark = pytest.mark.skipif(not PYTHON.exists(),
                                reason="needs micromamba, for scripts/fetch-engines")


@pytest.fixture
def reported(meet_fates, user):
    def run(code):
        (user.folder / "engine.py").write_text(PRELUDE + textwrap.dedent(code))
        status, log = meet_fates(PYTHON, "engine.py")
        assert status == 0, log
        return dict(line.split(maxsplit=2)[1:] for line in log.splitlines()
                    if line.startswith("FATE "))

    return run


def test_submitit(reported):
    assert reported("""
        import submitit
        executor = submitit.AutoExecutor("logs")
        executor.update_parameters(mem_gb=0.2, timeout_min=5,
                                   slurm_additional_parameters={"no-requeue": True})
        jobs = {"fine": executor.submit(meet, "fine")}
        jobs.update(zip(["fails", *FATES], executor.map_array(meet, ["fails", *FATES])))
        for fate, job in jobs.items():
            job._results_timeout_s = 1  # for a file that a slow file system may yet show
            while not job.done(force_check=True) or job.state in ("RUNNING", "UNKNOWN"):
                job.get_info(mode="force")
                time.sleep(0.2)
            report(fate, job.result)
            print("FATE", fate + "-state", job.state)

        executor.update_parameters(nodes=2, tasks_per_node=1)
        ranks = executor.submit(lambda: submitit.JobEnvironment().global_rank)
        report("ranks", ranks.results)""") == {
            "fine": "fine", "fine-state": "COMPLETED",
            "fails": "FailedJobError", "fails-state": "FAILED",
            "hungry": "UncompletedJobError", "hungry-state": "OUT_OF_MEMORY",
            "cancelled": "UncompletedJobError", "cancelled-state": "CANCELLED",
            "lost": "UncompletedJobError", "lost-state": "NODE_FAIL", "ranks": "[0, 1]"}


def test_dask_jobqueue(reported):
    assert reported("""
        import dask, dask_jobqueue, distributed
        dask.config.set({"distributed.scheduler.allowed-failures": 0})
        with dask_jobqueue.SLURMCluster(
                cores=1, memory="300MB", nanny=False, n_workers=4, log_directory="logs",
                job_extra_directives=["--no-requeue"],
                scheduler_options={"host": "127.0.0.1", "dashboard": False}) as cluster, \\
                distributed.Client(cluster) as client:
            client.wait_for_workers(4)
            for fate in "fine", "fails":
                report(fate, client.submit(meet, fate).result)
            for fate, future in zip(FATES, client.map(meet, FATES)):
                report(fate, future.result)
            while states().count("RUNNING") > 1:
                time.sleep(0.2)
        while "RUNNING" in states():
            time.sleep(0.2)
        print("FATE jobs", *sorted(states()))""") == {
            "fine": "fine", "fails": "ValueError", "hungry": "KilledWorker",
            "cancelled": "KilledWorker", "lost": "KilledWorker",
            "jobs": "CANCELLED CANCELLED NODE_FAIL OUT_OF_MEMORY"}


def test_parsl(reported):
    assert reported("""
        import parsl
        from parsl.launchers import SrunLauncher
        from parsl.providers import SlurmProvider
        os.environ["PATH"] += ":" + os.path.dirname(os.sys.executable)
        provider = SlurmProvider(init_blocks=3, max_blocks=3, launcher=SrunLauncher(),
                                 scheduler_options="#SBATCH --no-requeue --mem=400", cmd_timeout=60)
        executor = parsl.HighThroughputExecutor(
            provider=provider, address="127.0.0.1", max_workers_per_node=1, heartbeat_period=1,
            heartbeat_threshold=10)
        with parsl.load(parsl.Config([executor], strategy="none", strategy_period=0.2)):
            app = parsl.python_app(meet)
            for fate in "fine", "fails":
                report(fate, app(fate).result)
            for fate, future in [(fate, app(fate)) for fate in FATES]:
                # WorkerLost if the manager outlives its worker for a moment, else ManagerLost.
                print("FATE", fate, type(future.exception()).__name__[-4:])
            while "RUNNING" in states():
                time.sleep(0.2)
            seen = provider.status(list(provider.resources))
            print("FATE blocks", *sorted(status.state.name for status in seen))
            print("FATE jobs", *sorted(states()))""") == {
            "fine": "fine", "fails": "ValueError", "hungry": "Lost", "cancelled": "Lost",
            "lost": "Lost", "blocks": "CANCELLED FAILED FAILED",
            "jobs": "CANCELLED NODE_FAIL OUT_OF_MEMORY"}
