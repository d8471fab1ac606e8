"""concurrent.futures on a task farm."""
import atexit
import concurrent.futures
import os
import sys
import weakref
from types import TracebackType
from typing import Any, Callable, Mapping, Optional, ParamSpec, TypeVar, Union

from vagus import _library, _messages
from vagus._functions import FunctionPickler
from vagus._pool import Pool

P = ParamSpec("P")
T = TypeVar("T")

# It must run under any Python, to say which that is.
_BOOTSTRAP = """\
import sys
version = "%d.%d" % sys.version_info[:2]
if version != sys.argv[1]:
    sys.exit("its %s is Python %s, and the caller's is %s" % (sys.executable, version, sys.argv[1]))
sys.path[:0] = sys.argv[2:]
del sys.argv[1:]
from vagus._worker import serve
serve()
"""

_pools: "weakref.WeakSet[Pool]" = weakref.WeakSet()


def _worker_command(python: Optional[_library.Text]) -> list[_library.Text]:
    installed = tuple(os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    own_folders = [os.path.abspath(path) for path in sys.path if not path.startswith(installed)]
    return [python or sys.executable, "-c", _BOOTSTRAP, "%d.%d" % sys.version_info[:2],
            *own_folders]


def _finish(pool: Pool) -> None:
    pool.close()
    try:
        pool.join()
    except KeyboardInterrupt:
        pool.close(aborts=True)
        pool.join()
        raise


@atexit.register
def _finish_all() -> None:
    for pool in list(_pools):
        pool.close(aborts=getattr(sys, "last_type", None) is KeyboardInterrupt)
        _finish(pool)


class Executor(concurrent.futures.Executor):
    """Runs calls in workers on the cluster, or with none on this machine's cores.

    It starts workers while calls wait, up to `max_workers`, and stops each one that has been idle
    for `idle_time` seconds. `cpus`, `mem` and `gpus` are for each worker. `policy` and `weights`
    choose the worker for a call. Further keywords are options of `vagus submit` for the workers.
    """

    def __init__(self, max_workers: Optional[int] = None, *, cpus: int = 1,
                 mem: Union[int, str, None] = None, gpus: int = 0, policy: Optional[str] = None,
                 weights: Optional[Mapping[str, float]] = None, idle_time: float = 10,
                 local: bool = False, folder: Optional[_library.Text] = None,
                 python: Optional[_library.Text] = None, **options: object) -> None:
        if max_workers is not None and max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        weights = weights or {}
        script = os.path.basename(getattr(sys.modules.get("__main__"), "__file__", None) or "")
        settings: dict[str, Any] = {
            "name": script or "python", "jobs": max_workers, "cpus": cpus, "mem": mem,
            "gpus": gpus, "nodes": [node for node in weights if weights[node]], **options}
        with _library.job_options(settings) as job_options:
            farm = _library.check(_library.pool_create(
                _library.encode(folder), _library.encode_all(_worker_command(python)), job_options,
                _library.POOL_LOCAL if local else 0))
        try:
            if (_library.pool_set_idle_time(farm, idle_time) < 0
                    or (policy and _library.farm_set_policy(farm, _library.encode(policy)) < 0)
                    or any(_library.farm_set_weight(farm, _library.encode(node), weight) < 0
                           for node, weight in weights.items())):
                raise ValueError(str(_library.failure()))
            self._pool = Pool(farm)
        except BaseException:
            _library.pool_abort(farm)
            raise
        self._functions = FunctionPickler()
        _pools.add(self._pool)
        weakref.finalize(self, self._pool.close).atexit = False

    def submit(self, fn: Callable[P, T], /, *args: P.args,
               **kwargs: P.kwargs) -> "concurrent.futures.Future[T]":
        """A buffer of 1 MiB or more, such as an array, is not copied: leave it unchanged until the
        future is done."""
        message: Union[bytes, _messages.Parts, Exception]
        try:
            message = _messages.pack(
                self._functions.dumps(fn), (args, kwargs),
                not kwargs and _messages.PLAIN_TYPES.issuperset(map(type, args)))
        except Exception as error:
            message = error
        return self._pool.submit(message)

    @property
    def workers(self) -> int:
        """How many take calls now."""
        return self._pool.count_workers()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._pool.close()
        for call in reversed(self._pool.list_calls()) if cancel_futures else ():
            call.cancel()
        if wait:
            _finish(self._pool)

    def terminate(self) -> None:
        """Kills the workers, and cancels every future that is not done."""
        self._pool.close(aborts=True)
        self._pool.join()

    def __exit__(self, kind: Optional[type[BaseException]], error: Optional[BaseException],
                 traceback: Optional[TracebackType]) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.terminate()
        else:
            self.shutdown()
