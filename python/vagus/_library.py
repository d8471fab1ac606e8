"""libvagus, as ctypes sees it."""
import ctypes
import os
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint, c_void_p
from typing import Any, Iterable, Iterator, Mapping, Optional, Union

Text = Union[str, "os.PathLike[str]"]

POOL_LOCAL = 1
TASK_RAN, TASK_FATAL = 0, 1
STDOUT, STDERR, NOTICE = 0, 1, 2


class Error(OSError):
    """A call of the library has failed."""

    def __str__(self) -> str:
        return str(self.strerror)


class Result(ctypes.Structure):
    _fields_ = [("task", c_int64), ("outcome", c_int), ("status", c_int),
                ("input", c_void_p), ("input_size", c_size_t),
                ("output", c_void_p), ("output_size", c_size_t),
                ("node", c_char_p), ("rank", c_int), ("attempts", c_int), ("why", c_char_p)]


class Part(ctypes.Structure):
    _fields_ = [("base", c_void_p), ("size", c_size_t)]


TaskFunction = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p)
OutputHandler = ctypes.CFUNCTYPE(None, c_int, c_void_p, c_size_t, c_void_p)

_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "libvagus.so")

# Handing the interpreter's lock to another thread costs far more than a call that does not wait.
_WAITING = ctypes.CDLL(_PATH, use_errno=True)
_BRIEF = ctypes.PyDLL(_PATH, use_errno=True)


def _declare(library: ctypes.CDLL, name: str, result: Any, *parameters: Any) -> Any:
    function = library[f"vagus_{name}"]
    function.restype = result
    function.argtypes = parameters
    return function


last_error = _declare(_BRIEF, "last_error", c_char_p)
free = ctypes.CFUNCTYPE(None, c_void_p)(("free", ctypes.CDLL(None)))

options_create = _declare(_BRIEF, "options_create", c_void_p)
options_destroy = _declare(_BRIEF, "options_destroy", None, c_void_p)
options_add = _declare(_WAITING, "options_add", c_int, c_void_p, c_char_p, c_char_p)

connect = _declare(_WAITING, "connect", c_void_p, c_char_p)
disconnect = _declare(_WAITING, "disconnect", None, c_void_p)
client_folder = _declare(_BRIEF, "client_folder", c_char_p, c_void_p)
query = _declare(_WAITING, "query", c_void_p, c_void_p, c_char_p)
submit = _declare(_WAITING, "submit", c_void_p, c_void_p, c_char_p, c_void_p, c_void_p)
attach = _declare(_BRIEF, "attach", c_void_p, c_void_p, c_int64)
job_release = _declare(_BRIEF, "job_release", None, c_void_p)
job_id = _declare(_WAITING, "job_id", c_int64, c_void_p, c_double)
job_wait = _declare(_WAITING, "job_wait", c_int, c_void_p, c_double)
job_cancel = _declare(_WAITING, "job_cancel", c_int, c_void_p)
job_read = _declare(_WAITING, "job_read", c_void_p, c_void_p, c_int, POINTER(c_size_t))

farm_create = _declare(_WAITING, "farm_create", c_void_p, c_uint)
farm_destroy = _declare(_WAITING, "farm_destroy", None, c_void_p)
farm_register = _declare(_BRIEF, "farm_register", c_int, c_void_p, c_char_p, TaskFunction, c_void_p)
farm_set_policy = _declare(_BRIEF, "farm_set_policy", c_int, c_void_p, c_char_p)
farm_set_weight = _declare(_BRIEF, "farm_set_weight", c_int, c_void_p, c_char_p, c_double)
farm_start = _declare(_WAITING, "farm_start", c_int, c_void_p)
farm_submit = _declare(_BRIEF, "farm_submit", c_int64, c_void_p, c_char_p, c_char_p, c_size_t)
farm_next = _declare(_BRIEF, "farm_next", c_int, c_void_p, c_double, c_void_p)
farm_workers = _declare(_BRIEF, "farm_workers", c_int, c_void_p)
task_reply = _declare(_BRIEF, "task_reply", c_int, c_void_p, c_char_p, c_size_t)

pool_create = _declare(_WAITING, "pool_create", c_void_p, c_char_p, c_void_p, c_void_p, c_uint)
pool_abort = _declare(_WAITING, "pool_abort", None, c_void_p)
pool_set_idle_time = _declare(_BRIEF, "pool_set_idle_time", c_int, c_void_p, c_double)
pool_set_output = _declare(_BRIEF, "pool_set_output", c_int, c_void_p, OutputHandler, c_void_p)
pool_descriptor = _declare(_BRIEF, "pool_descriptor", c_int, c_void_p)
pool_submit_parts = _declare(_BRIEF, "pool_submit_parts", c_int64, c_void_p, c_char_p, c_void_p,
                             c_int)
pool_is_waiting = _declare(_BRIEF, "pool_is_waiting", c_int, c_void_p, c_int64)
pool_withdraw = _declare(_BRIEF, "pool_withdraw", c_int, c_void_p, c_int64)
pool_print = _declare(_WAITING, "pool_print", c_int, c_void_p, c_int, c_char_p, c_size_t)
pool_hold_output = _declare(_BRIEF, "pool_hold_output", c_void_p, c_void_p)
task_hold_input = _declare(_BRIEF, "task_hold_input", c_void_p, c_void_p)
task_reply_parts = _declare(_WAITING, "task_reply_parts", c_int, c_void_p, c_void_p, c_int)
hold_release = _declare(_BRIEF, "hold_release", None, c_void_p)


def failure() -> Error:
    """Of this thread's latest call."""
    return Error(ctypes.get_errno(), last_error().decode(errors="replace"))


def check(result: Optional[int]) -> int:
    """Passes on a number or a pointer, unless it is -1 or NULL."""
    if result is None or result < 0:
        raise failure()
    return result


def encode(text: Optional[Text]) -> Optional[bytes]:
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r:.100} has a NUL character")
    return encoded


def encode_all(texts: Iterable[Text]) -> "ctypes.Array[c_char_p]":
    encoded = [*map(encode, texts), None]
    return (c_char_p * len(encoded))(*encoded)


@contextmanager
def job_options(settings: Mapping[str, object]) -> Iterator[int]:
    """Keywords as the options of `vagus submit`. A list repeats one, and True is one with no
    value."""
    options = check(options_create())
    try:
        for name, setting in settings.items():
            if name == "gpus" and setting:
                name, setting = "use", f"gpu={setting}"
            elif name == "gpus" or setting is None or setting is False:
                continue
            for value in setting if isinstance(setting, (list, tuple)) else [setting]:
                if options_add(options, encode(name.rstrip("_").replace("_", "-")),
                               None if value is True else encode(str(value))) < 0:
                    raise ValueError(str(failure()))
        yield options
    finally:
        options_destroy(options)
