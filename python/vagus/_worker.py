"""The process that runs an executor's calls."""
import ctypes
import functools
import io
import os
import pickle
import socket
import sys
import traceback
from typing import Any, NoReturn, Union

from vagus import _library, _messages

_LARGEST_KEPT_FUNCTION = 1 << 20


class _Printer(io.RawIOBase):
    """Goes to the caller ahead of the result, and at once. What is written to the descriptor itself
    takes the way of any task's output."""

    def __init__(self, farm: int, stream: int) -> None:
        self._farm = farm
        self._stream = stream
        self._pid = os.getpid()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream + 1

    def write(self, data: Any) -> int:
        if os.getpid() != self._pid:
            return os.write(self.fileno(), data)
        part = bytes(memoryview(data)[:_messages.LARGE])
        _library.check(_library.pool_print(self._farm, self._stream, part, len(part)))
        return len(part)


def _open_printer(farm: int, stream: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BufferedWriter(_Printer(farm, stream)), "utf-8", "backslashreplace",
                            line_buffering=True)


_load_kept = functools.lru_cache(maxsize=256)(pickle.loads)


def _call(message: _messages.Bytes) -> Union[bytes, _messages.Parts]:
    pickled = _messages.label_of(message)
    is_kept = len(pickled) <= _LARGEST_KEPT_FUNCTION
    function = _load_kept(pickled) if is_kept else pickle.loads(pickled)
    arguments, keywords = _messages.value_of(message)
    result = function(*arguments, **keywords)
    return _messages.pack(b"", result, type(result) in _messages.PLAIN_TYPES)


def _describe(error: BaseException) -> Union[bytes, _messages.Parts]:
    node = os.environ.get("VAGUS_NODE") or socket.gethostname()
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    if isinstance(error, ImportError):
        error.msg = f"{error.msg} (on {node})"
        error.args = (error.msg,)
    lines = traceback.format_exception(type(error), error, frames)
    label = f"on {node}\n{''.join(lines).rstrip()}".encode(errors="backslashreplace")
    try:
        return _messages.pack(label, error, False)
    except Exception:
        return _messages.pack(label, None, True)


def _reply(task: int, outcome: Union[bytes, _messages.Parts]) -> int:
    if isinstance(outcome, bytes):
        return int(_library.task_reply(task, outcome, len(outcome)))
    return int(_library.task_reply_parts(task, outcome.vector, len(outcome.vector)))


def serve() -> NoReturn:
    try:
        farm = _library.check(_library.farm_create(0))
    except _library.Error as error:
        sys.exit(str(error))
    for name in [name for name in os.environ if name.startswith("VAGUS_POOL_")]:
        del os.environ[name]
    output = sys.stdout = _open_printer(farm, _library.STDOUT)
    errors = sys.stderr = _open_printer(farm, _library.STDERR)
    pid = os.getpid()

    def run(task: int, address: int, size: int, _: object) -> int:
        try:
            outcome = _call(_messages.take(address, size, _library.task_hold_input, task))
        except BaseException as error:
            outcome = _describe(error)
        if os.getpid() != pid:  # a call has forked, and its child has returned too
            os._exit(0)
        for printer in output, errors:
            if not printer.closed:
                printer.flush()
        if _reply(task, outcome) < 0:
            _reply(task, _describe(_library.failure()))
        return 0

    function = _library.TaskFunction(run)
    _library.check(_library.farm_register(farm, b"call", function, None))
    status = _library.farm_start(farm)

    # Threads that a call has left behind must not keep the slot.
    ctypes.CDLL(None).fflush(None)
    os._exit(0 if status == 0 else 1)
