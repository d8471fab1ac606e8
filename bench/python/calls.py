"""Times one executor, and prints its figures as JSON. Usage: calls.py vagus|pool|ray|dask"""
import json
import sys
import time
from contextlib import contextmanager
from statistics import median
from typing import Any, Callable, Iterator

import numpy

# Submits one call, and returns what waits for its result.
Submit = Callable[..., Callable[[], Any]]

CALLS = {"vagus": 50_000, "pool": 20_000, "ray": 4000, "dask": 1500}


def empty() -> None:
    pass


def same(value: Any) -> Any:
    return value


@contextmanager
def open_vagus() -> Iterator[Submit]:
    import vagus
    with vagus.Executor() as executor:
        yield lambda *call: executor.submit(*call).result


@contextmanager
def open_pool() -> Iterator[Submit]:
    from concurrent.futures import ProcessPoolExecutor
    with ProcessPoolExecutor(2) as executor:
        yield lambda *call: executor.submit(*call).result


@contextmanager
def open_ray() -> Iterator[Submit]:
    import ray

    def submit(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        reference = remote[function].remote(*arguments)
        return lambda: ray.get(reference)

    with ray.init(num_cpus=2, include_dashboard=False, object_store_memory=1 << 30):
        remote = {empty: ray.remote(empty), same: ray.remote(same)}
        yield submit


@contextmanager
def open_dask() -> Iterator[Submit]:
    import distributed
    with distributed.Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        yield lambda *call: client.submit(*call, pure=False).result


def seconds_of(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(submit: Submit, calls: int) -> dict[str, float]:
    def run_many(count: int) -> None:
        for result in [submit(empty) for _ in range(count)]:
            result()

    def send_array() -> None:
        assert submit(same, array)()[-1] == array[-1]

    array = numpy.random.default_rng(1).random(12_500_000)
    for result in [submit(same, array[:1]) for _ in range(calls // 4)]:
        result()
    return {"rate": calls / seconds_of(lambda: run_many(calls)),
            "round_trip": median(seconds_of(lambda: run_many(1)) for _ in range(300)),
            "array": median([seconds_of(send_array) for _ in range(10)][5:])}


if __name__ == "__main__":
    with globals()[f"open_{sys.argv[1]}"]() as opened:
        print(json.dumps(measure(opened, CALLS[sys.argv[1]])))
