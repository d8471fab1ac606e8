"""Jobs, nodes and metrics."""
import ctypes
import errno
import json
import math
import os
import shlex
import threading
import time
from array import array
from typing import Any, Callable, Iterable, Iterator, NamedTuple, Optional, Sequence, Union

from vagus import _library

_STATES = ["waiting", "running", "done", "failed", "cancelled", "unrunnable"]
_USUAL_DASHBOARD = "127.0.0.1:8650"

# The library waits in steps, between which Ctrl-C and other threads have their turn.
_STEP_SECONDS = 0.05


class History(NamedTuple):
    """`times` are the ends of equal steps, in seconds since the epoch. A gap is NaN."""

    times: "array[float]"
    values: "array[float]"
    units: str


def _take_bytes(address: Optional[int], size: int = -1) -> bytes:
    try:
        return ctypes.string_at(_library.check(address), size)
    finally:
        _library.free(address)


class Cluster:
    """The cluster whose state is in `folder`, or the one that the `vagus` command finds."""

    def __init__(self, folder: Optional[_library.Text] = None, *,
                 dashboard: Optional[str] = None) -> None:
        self._client: Optional[int] = None
        self._lock = threading.RLock()
        self._dashboard = dashboard
        self._client = _library.check(_library.connect(_library.encode(folder)))

    def submit(self, command: Union[str, Sequence[_library.Text]],
               arguments: Optional[Iterable[object]] = None, **options: object) -> "Job":
        """Queues shell code, or a list of words, and returns once the job is stored. With
        `arguments` it has a task for each, and {} stands for that. Keywords are options of `vagus
        submit`, and `gpus`."""
        if isinstance(arguments, (str, bytes)):
            raise TypeError("arguments must be a list, with one for each task")
        code = command if isinstance(command, str) else shlex.join(
            os.fspath(word) for word in command)
        words = None if arguments is None else _library.encode_all(map(str, arguments))
        with _library.job_options(options) as job_options, self._lock:
            handle = _library.submit(self._open_client(), _library.encode(code), words, job_options)
            return Job(self, _library.check(handle))

    def job(self, number: int) -> "Job":
        """One that was submitted earlier."""
        with self._lock:
            return Job(self, _library.check(_library.attach(self._open_client(), number)))

    def jobs(self, *, user: Optional[str] = None, name: Optional[str] = None,
             ended: bool = False) -> Iterator[dict[str, Any]]:
        """As `vagus jobs --json` has them, newest first; with `ended`, those too."""
        before = None
        while True:
            page = self.query("jobs", page=True, limit=2000, user=user, name=name, all=ended,
                              before=before)
            yield from page["jobs"]
            if not (before := page["next"]):
                return

    def nodes(self) -> list[dict[str, Any]]:
        """As `vagus nodes --json` has them."""
        return list(self.query("nodes"))

    def query(self, op: str, **parameters: object) -> Any:
        """Any query of the dispatcher's."""
        text = json.dumps({"op": op, **parameters}).encode()
        with self._lock:
            return json.loads(_take_bytes(_library.query(self._open_client(), text)))

    def history(self, metric: str, host: Optional[str] = None, **period: object) -> History:
        """Of one host, or summed over all. Keywords are those of /api/v1/history, such as
        `range="day"`, `start`, `end`, `points` and `cluster`."""
        from urllib import error, parse, request  # it would double the time to import vagus

        address = self._dashboard or self._find_dashboard()
        parameters: dict[str, Any] = {"metric": metric, **period}
        if host:
            parameters["host"] = host
        url = (f"{address.rstrip('/') if '://' in address else 'http://' + address}"
               f"/api/v1/history?{parse.urlencode(parameters)}")
        try:
            with request.build_opener(request.ProxyHandler({})).open(url, timeout=60) as response:
                answer = json.load(response)
        except error.HTTPError as refusal:
            is_ours = refusal.headers.get_content_type() == "application/json"
            raise _library.Error(errno.ENOENT if refusal.code == 404 else errno.EINVAL,
                                 json.load(refusal)["error"] if is_ours else str(refusal)) from None
        except error.URLError as failure:
            raise _library.Error(errno.EHOSTUNREACH, f"no dashboard answers at {address} "
                                 f"({failure.reason}); name it with dashboard=") from None
        if len(answer["series"]) != 1:
            raise _library.Error(errno.ENOENT, f"{answer['matched']} curves of {metric} match")
        series = answer["series"][0]
        return History(array("d", answer["times"]),
                       array("d", (math.nan if value is None else value
                                   for value in series["values"])), series["units"])

    def close(self) -> None:
        """Its jobs go on."""
        with self._lock:
            client, self._client = self._client, None
            _library.disconnect(client)

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _open_client(self) -> int:
        if not self._client:
            raise ValueError("the connection to the cluster is closed")
        return self._client

    def _find_dashboard(self) -> str:
        """`vagus up` notes its address in the state folder."""
        try:
            with open(_library.client_folder(self._open_client()) + b"/setup.json", "rb") as file:
                address = str(json.load(file).get("dashboard", _USUAL_DASHBOARD))
        except OSError:
            return _USUAL_DASHBOARD
        host, _, port = address.rpartition(":")
        return f"{'127.0.0.1' if host in ('0.0.0.0', '[::]') else host}:{port}"


class Job:
    """From Cluster.submit or Cluster.job. As text it is its number, as in `after=job`."""

    def __init__(self, cluster: Cluster, handle: int) -> None:
        self._cluster = cluster
        self._handle = handle
        self.id = self._await(_library.job_id, None)

    def wait(self, timeout: Optional[float] = None) -> str:
        """Returns "done", "failed", "cancelled" or "unrunnable"; or raises TimeoutError."""
        return _STATES[self._await(_library.job_wait, timeout)]

    def cancel(self) -> None:
        with self._cluster._lock:
            _library.check(_library.job_cancel(self._open_handle()))

    def output(self) -> bytes:
        """What its tasks have written so far."""
        return self._read(_library.STDOUT)

    def errors(self) -> bytes:
        return self._read(_library.STDERR)

    def details(self, attempts: int = 1000) -> dict[str, Any]:
        """As `vagus jobs --json --tasks JOB` has them, with at most so many attempts."""
        return dict(self._cluster.query("job", job=self.id, tasks=attempts))

    def __str__(self) -> str:
        return str(self.id)

    def __repr__(self) -> str:
        return f"<vagus.Job {self.id}>"

    def __del__(self) -> None:
        with self._cluster._lock:
            if self._cluster._client:
                _library.job_release(self._handle)

    def _open_handle(self) -> int:
        self._cluster._open_client()
        return self._handle

    def _await(self, call: Callable[[int, float], int], timeout: Optional[float]) -> int:
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            step = min(max(deadline - time.monotonic(), 0), _STEP_SECONDS)
            with self._cluster._lock:
                result = call(self._open_handle(), step)
                if result >= 0 or ctypes.get_errno() != errno.ETIMEDOUT:
                    return _library.check(result)
            if time.monotonic() >= deadline:
                raise TimeoutError(f"job {self.id} has not ended within {timeout} s")
            time.sleep(0.001)  # or no other thread would get the lock

    def _read(self, stream: int) -> bytes:
        size = ctypes.c_size_t()
        with self._cluster._lock:
            address = _library.job_read(self._open_handle(), stream, ctypes.byref(size))
            return _take_bytes(address, size.value)
