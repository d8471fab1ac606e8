"""The Python package beside ProcessPoolExecutor, Ray and Dask, and vagus/jobs.h beside sbatch."""
import json
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from benchlib import report
from benchlib.report import Row
from benchlib.scratch import scratch
from dispatch.testbed import fresh_cluster
from dispatch.uneven import UNEVEN, core_of, start_node
from harness.cgroups import Cgroup
from harness.cluster import Cluster
from harness.hosts import Host, Network
from harness.paths import BUILD
from harness.peers import ENGINES
from harness.processes import Word
from harness.python import python_environment
from harness.slurm import Slurm

HERE = Path(__file__).parent
PYTHON = ENGINES / "bin/python"
PEERS = {"pool": "`ProcessPoolExecutor`", "ray": "Ray", "dask": "Dask"}
ROUNDS = 3
JOBS, SLURM_JOBS = 100_000, 500
FIRST_RESULT = """import time; start = time.perf_counter(); import vagus
with vagus.Executor() as executor: executor.submit(int).result(); print(time.perf_counter() - start)
"""


def environment_of(cluster: Cluster) -> dict[str, str]:
    """As once it is installed, the package has its bytecode."""
    return {**cluster.environment, **python_environment(), "PYTHONDONTWRITEBYTECODE": "",
            "OMP_NUM_THREADS": "1", "RAY_USAGE_STATS_ENABLED": "0"}


def run_python(cluster: Cluster, *words: Word) -> Any:
    if not list(ENGINES.glob("lib/python3.*/site-packages/ray")):
        sys.exit("the peers are missing; run `scripts/fetch-engines python-peers`")
    printed = cluster.host.run(PYTHON, *words, env=environment_of(cluster), timeout=900).stdout
    return json.loads(printed.splitlines()[-1])


@contextmanager
def two_nodes() -> Iterator[Cluster]:
    with scratch(Network, BUILD) as network:
        cluster = Cluster(network.add("head")).up("--nodes", 0)
        for name in "ab":
            cluster.join(name, network.add(name), "--slots", 1)
        cluster.wait_for_metrics()
        yield cluster


def calls(turns: int = ROUNDS) -> Iterator[Row]:
    with two_nodes() as cluster:
        rounds = [{name: run_python(cluster, HERE / "calls.py", name) for name in ["vagus", *PEERS]}
                  for _ in range(turns)]

    def compare(figure: str, form: str, scale: float = 1) -> tuple[float, dict[str, float], str]:
        of = {name: scale * median(each[name][figure] for each in rounds) for name in rounds[0]}
        ours = of.pop("vagus")
        return ours, of, "; ".join(f"{PEERS[name]} {of[name]:{form}}" for name in of)

    ours, of, peers = compare("rate", ",.0f")
    yield Row("Empty Python calls a second", f"{ours:,.0f}: {ours / of['pool']:.1f}", peers,
              "3 times the pool", ours >= 3 * of["pool"])
    ours, of, peers = compare("round_trip", ".2f", 1e3)
    yield Row("One call, there and back, ms", f"{ours:.2f}: {ours / of['pool']:.2f}", peers,
              "at most 1.5 of the pool", ours <= 1.5 * of["pool"])
    ours, of, peers = compare("array", ".0f", 1e3)
    yield Row("A 100 MB array there and back, ms", f"{ours:.0f}: {ours / min(of.values()):.2f}",
              peers, "as fast as the fastest", ours <= min(of.values()))


def first_result() -> Iterator[Row]:
    with two_nodes() as cluster:
        seconds = median(run_python(cluster, "-c", FIRST_RESULT) for _ in range(11))
    yield Row("From `import` to the first result", f"{seconds:.2f} s", "", "under 0.3 s",
              seconds < 0.3)


def search_on(back_end: str) -> float:
    with ExitStack() as stack:
        groups = {name: stack.enter_context(closing(Cgroup(cores=cores)))
                  for name, cores in UNEVEN.items()}
        cluster = stack.enter_context(fresh_cluster("--nodes", 0))
        dask: list[Word] = ["--scheduler-file", "scheduler.json", "--host", "127.0.0.1",
                            "--no-dashboard"]
        if back_end == "dask":
            cluster.host.start(PYTHON, "-m", "dask", "scheduler", *dask)
        for name, group in groups.items():
            if back_end == "vagus":
                start_node(cluster, name, group, metrics=True)
            else:
                cluster.host.start("taskset", "-c", core_of(name), PYTHON, "-m", "dask", "worker",
                                   *dask, "--nthreads", 1, "--no-nanny", cgroup=group,
                                   env=environment_of(cluster))
        seconds: list[float] = run_python(cluster, HERE / "search.py", back_end, ROUNDS)
    return median(seconds)


def grid_search() -> Iterator[Row]:
    ours, dask = search_on("vagus"), search_on("dask")
    yield Row("A scikit-learn grid search on the uneven cluster",
              f"{ours:.1f} s: {ours / dask:.2f}", f"Dask {dask:.1f} s", "ahead", ours < dask)


def rate_of(host: Host, environment: dict[str, str], jobs: int, *command: Word) -> float:
    start = time.perf_counter()
    host.run(*command, env=environment)
    return jobs / (time.perf_counter() - start)


def accept_with_vagus() -> float:
    with two_nodes() as cluster:
        cluster.vagus("drain", "a", "b")
        return rate_of(cluster.host, cluster.environment, JOBS, BUILD / "bench/bin/bench_accept",
                       JOBS)


def accept_with_slurm() -> float:
    with scratch(Network, BUILD) as network, \
            closing(Slurm(network, {"a": "CPUs=1 RealMemory=1000"},
                          SchedulerParameters="defer")) as slurm:
        slurm.ask("scontrol", "update", "nodename=a", "state=drain", "reason=benchmark")
        return rate_of(slurm.login, slurm.environment, SLURM_JOBS, "sh", "-ec",
                       f'for i in $(seq {SLURM_JOBS}); do sbatch -Q --wrap "simulate $i"; done')


def accepted() -> Iterator[Row]:
    ours, slurm = median(accept_with_vagus() for _ in range(ROUNDS)), accept_with_slurm()
    yield Row("Separate jobs accepted and synced a second, through `vagus/jobs.h`", f"{ours:,.0f}",
              f"`sbatch` in a loop {slurm:,.0f}", "20,000", ours >= 20_000)


def headline() -> Iterator[Row]:
    return calls(turns=1)


report.main([calls, first_result, grid_search, accepted, headline])
