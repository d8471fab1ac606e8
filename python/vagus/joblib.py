"""Importing this gives joblib, and so scikit-learn, the back end "vagus"."""
import errno
import os
from concurrent.futures import Future
from typing import Any, Callable, Optional

import joblib
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

from vagus._library import Error
from vagus.cluster import Cluster
from vagus.executor import Executor

# The latest is kept with its settings, so that a series of short loops finds its workers running.
_spare: list[tuple[object, Executor]] = []


class _Outcome:
    """What joblib before 1.3 expects."""

    def __init__(self, future: "Future[Any]") -> None:
        self.get = future.result


class Backend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    """Keywords are those of vagus.Executor. `n_jobs=-1` stands for all the slots there are."""

    default_n_jobs = -1
    supports_timeout = True
    supports_retrieve_callback = True

    def __init__(self, nesting_level: Optional[int] = None, **settings: Any) -> None:
        super().__init__(nesting_level=nesting_level)
        self._settings = settings
        self._executor: Optional[Executor] = None
        self._key: object = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Backend, ()

    def _count_slots(self) -> int:
        try:
            if not self._settings.get("local"):
                with Cluster(self._settings.get("folder")) as cluster:
                    return sum(node["slots"] for node in cluster.nodes() if node["state"] == "up")
        except Error as error:
            if error.errno != errno.ENOENT:
                raise
        return int(joblib.cpu_count())

    def effective_n_jobs(self, n_jobs: Optional[int]) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 has no meaning")
        if n_jobs is None or n_jobs > 0:
            return n_jobs or 1
        # With 1, joblib would run the calls itself.
        return max(self._count_slots() // int(self._settings.get("cpus", 1)) + 1 + n_jobs, 2)

    def configure(self, n_jobs: int = 1, parallel: object = None, **_: object) -> int:
        self.parallel = parallel
        workers = self.effective_n_jobs(n_jobs)
        self._key = workers, self._settings, os.getcwd(), dict(os.environ)
        try:
            key, executor = _spare.pop()
        except IndexError:
            key = None
        self._executor = executor if key == self._key else Executor(workers, **self._settings)
        return workers

    def submit(self, func: Callable[[], Any],
               callback: Optional[Callable[["Future[Any]"], object]] = None) -> Any:
        future: Future[Any] = Future()
        try:
            if not self._executor:
                raise RuntimeError("the loop has ended")
            future = self._executor.submit(func)
        except RuntimeError as error:  # joblib dispatches from other threads while it aborts
            future.set_exception(error)
        if callback:
            future.add_done_callback(callback)
        return _Outcome(future)

    apply_async = submit

    def retrieve_result_callback(self, out: "Future[Any]") -> Any:
        return out.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        executor, self._executor = self._executor, None
        if executor:
            executor.terminate()
        if ensure_ready:
            self.configure(getattr(self.parallel, "n_jobs", -1), self.parallel)

    def terminate(self) -> None:
        if self._executor:
            _spare[:] = [(self._key, self._executor)]
        self._executor = None
        self.reset_batch_stats()


joblib.register_parallel_backend("vagus", Backend)
