"""A pool of the library's, with the thread that turns its results into those of futures."""
import codecs
import ctypes
import errno
import os
import select
import sys
import threading
from collections import deque
from concurrent.futures import Future
from typing import Any, Optional, Union

from vagus import _library, _messages

Outcome = Union[_messages.Bytes, Exception]

_RESULTS_AT_ONCE = 1024
_linux: Any = os  # mypy 1.0 does not know its eventfd


class WorkerError(RuntimeError):
    """A call has no outcome of its own: its workers died, or none could start."""


class RemoteTraceback(Exception):
    """The `__cause__` of an exception that a call has raised."""


class Call(Future[Any]):
    """Whether it runs is known to the farm alone."""

    pool: "Pool"
    number = -1
    message: Optional[_messages.Parts] = None  # which the farm has borrowed

    def cancel(self) -> bool:
        if self.pool.withdraw(self):
            self.abandon()
        return self.cancelled()

    def running(self) -> bool:
        return not self.done() and not self.pool.is_waiting(self)

    def abandon(self) -> None:
        self.message = None
        super().cancel()
        self.set_running_or_notify_cancel()

    def settle(self, outcome: Outcome) -> None:
        self.message = None
        if isinstance(outcome, Exception):
            self.set_exception(outcome)
            return
        remote_traceback = _messages.label_of(outcome).decode()
        try:
            value = _messages.value_of(outcome)
        except Exception as error:
            if not remote_traceback:
                self.set_exception(error)
                return
            value = None
        if not remote_traceback:
            self.set_result(value)
            return
        if value is None:
            value = WorkerError(f"the call's exception cannot be pickled: {remote_traceback}")
        value.__cause__ = RemoteTraceback(remote_traceback)
        self.set_exception(value)


_never_run = _library.TaskFunction(lambda *_: -1)


def _explain(result: _library.Result) -> WorkerError:
    why, node = result.why.decode(errors="replace"), result.node.decode(errors="replace")
    if result.outcome != _library.TASK_FATAL:
        return WorkerError(why)
    return WorkerError(f"{result.attempts} workers died while they ran this call, "
                       f"the last on {node}: {why}")


class Pool:
    """Takes over a farm that has not been started. Any thread may call it."""

    def __init__(self, farm: int) -> None:
        self._farm: Optional[int] = farm
        self._lock = threading.Lock()
        self._calls: dict[int, Call] = {}
        self._closing = self._aborting = False
        self._printed: deque[tuple[int, bytes]] = deque()
        self._decoders = [codecs.getincrementaldecoder("utf-8")("replace") for _ in range(2)]
        self._handler = _library.OutputHandler(self._note_printed)
        _library.check(_library.pool_set_output(farm, self._handler, None))
        _library.check(_library.farm_register(farm, b"call", _never_run, None))
        _library.check(_library.farm_start(farm))
        self._descriptor = _library.check(_library.pool_descriptor(farm))
        self._waker = _linux.eventfd(0, _linux.EFD_CLOEXEC | _linux.EFD_NONBLOCK)
        self._pid = os.getpid()
        self._ended = threading.Event()  # after Ctrl-C in Thread.join, a second returns at once
        self._thread = threading.Thread(target=self._run, args=[farm], name="vagus", daemon=True)
        self._thread.start()

    def submit(self, message: Union[bytes, _messages.Parts, Exception]) -> Call:
        call = Call()
        call.pool = self
        with self._lock:
            if self._closing:
                raise RuntimeError("cannot schedule new futures after shutdown")
            if isinstance(message, bytes):
                call.number = _library.farm_submit(self._farm, b"call", message, len(message))
            elif isinstance(message, _messages.Parts):
                call.message = message
                call.number = _library.pool_submit_parts(self._farm, b"call", message.vector,
                                                         len(message.vector))
            if call.number >= 0:
                self._calls[call.number] = call
                return call
        call.settle(message if isinstance(message, Exception) else _library.failure())
        return call

    def is_waiting(self, call: Call) -> bool:
        with self._lock:
            return bool(self._farm and _library.pool_is_waiting(self._farm, call.number) > 0)

    def withdraw(self, call: Call) -> bool:
        with self._lock:
            if not self._farm or _library.pool_withdraw(self._farm, call.number) <= 0:
                return False
            del self._calls[call.number]
            return True

    def count_workers(self) -> int:
        with self._lock:
            return _library.check(_library.farm_workers(self._farm)) if self._farm else 0

    def list_calls(self) -> list[Call]:
        with self._lock:
            return list(self._calls.values())

    def close(self, aborts: bool = False) -> None:
        """It takes no lock, since the garbage collector may call it anywhere."""
        self._aborting |= aborts
        self._closing = True
        if os.getpid() == self._pid:
            _linux.eventfd_write(self._waker, 1)

    def join(self) -> None:
        if os.getpid() == self._pid and threading.current_thread() is not self._thread:
            self._ended.wait()

    def __del__(self) -> None:
        if hasattr(self, "_waker"):
            os.close(self._waker)

    def _note_printed(self, stream: int, address: int, size: int, _: object) -> None:
        self._printed.append((stream, ctypes.string_at(address, size)))

    def _print(self) -> None:
        while self._printed:
            stream, data = self._printed.popleft()
            text = (f"vagus: {data.decode(errors='replace')}\n" if stream == _library.NOTICE
                    else self._decoders[stream].decode(data))
            file = sys.stdout if stream == _library.STDOUT else sys.stderr
            try:
                file.write(text)
                file.flush()
            except (AttributeError, OSError, ValueError):  # it is None, broken or closed
                pass

    def _take_results(self, farm: int) -> list[tuple[Call, Outcome]]:
        """With one hold of the lock for each result, this thread and one that submits would fall
        into taking turns, and sleep at every call."""
        pointer = ctypes.POINTER(_library.Result)()
        place = ctypes.addressof(pointer)
        taken: list[tuple[Call, Outcome]] = []
        with self._lock:
            while len(taken) < _RESULTS_AT_ONCE:
                status = _library.farm_next(farm, 0.0, place)
                if status < 0 and ctypes.get_errno() != errno.ETIMEDOUT and not taken:
                    raise _library.failure()
                if status <= 0:
                    break
                result = pointer[0]
                call = self._calls.pop(result.task, None)
                if call:  # else Ctrl-C has cut its submission short
                    taken.append((call, _explain(result) if result.outcome != _library.TASK_RAN
                                  else _messages.take(result.output, result.output_size,
                                                      _library.pool_hold_output, farm)))
        return taken

    def _settle_calls(self, farm: int) -> None:
        taken = self._take_results(farm)
        self._print()
        for call, outcome in taken:
            call.settle(outcome)

    def _serve(self, farm: int) -> None:
        poller = select.poll()
        poller.register(self._descriptor, select.POLLIN)
        poller.register(self._waker, select.POLLIN)
        while True:
            if (self._waker, select.POLLIN) in poller.poll():
                _linux.eventfd_read(self._waker)
            self._settle_calls(farm)
            if self._closing:
                with self._lock:
                    if self._aborting or not self._calls:
                        return

    def _run(self, farm: int) -> None:
        failure: Optional[Exception] = None
        try:
            self._serve(farm)
        except BaseException as error:
            failure = WorkerError(f"the executor has failed: {error!r}")
            self.close(aborts=True)
        with self._lock:
            self._farm = None
        (_library.pool_abort if self._aborting else _library.farm_destroy)(farm)
        del self._handler
        self._print()
        while self._calls:
            call = self._calls.popitem()[1]
            if failure:
                call.settle(failure)
            else:
                call.abandon()
        self._ended.set()
