"""Calls and their outcomes as the farm carries them.

A message is a header, the sizes of its buffers, a label, a pickle, and then the buffers, each at a
multiple of 64. A call's label is its pickled function. An outcome's is empty, or for an exception
the traceback.
"""
import ctypes
import pickle
import struct
from typing import Any, Callable, Optional, Union

import cloudpickle

from vagus import _library

# A buffer of this size is sent from where it lies, and used where it arrives.
LARGE = 1 << 20

PLAIN_TYPES = frozenset([type(None), bool, int, float, complex, str, bytes])

_HEADER = struct.Struct("<IIQ")  # the label's size, the count of buffers, the pickle's size
_ALIGNMENT = 64

Bytes = Union[bytes, memoryview]


class _BufferView(ctypes.Structure):
    """Py_buffer, whose layout is part of Python's stable ABI."""
    _fields_ = [("address", ctypes.c_void_p), ("rest", ctypes.c_void_p * 10)]


def _address_of(memory: Bytes) -> int:
    """ctypes itself tells it only of writable memory."""
    view = _BufferView()
    ctypes.pythonapi.PyObject_GetBuffer(ctypes.py_object(memory), ctypes.byref(view), 0)
    address: int = view.address
    ctypes.pythonapi.PyBuffer_Release(ctypes.byref(view))
    return address


class Parts:
    """A large message. It keeps alive the memory that `vector` points to."""

    def __init__(self, label: bytes, pickled: bytes, buffers: list[memoryview]) -> None:
        head = _HEADER.pack(len(label), len(buffers), len(pickled))
        self.pieces: list[Bytes] = [head + struct.pack(f"<{len(buffers)}Q", *map(len, buffers)),
                                    label, pickled]
        size = sum(map(len, self.pieces))
        for buffer in buffers:
            padding = bytes(-size % _ALIGNMENT)
            self.pieces += [padding, buffer]
            size += len(padding) + len(buffer)
        vector_type: Any = _library.Part * len(self.pieces)  # it takes tuples, unknown to mypy
        self.vector = vector_type(*((_address_of(piece), len(piece)) for piece in self.pieces))


def _pickle_with_buffers(value: object) -> tuple[bytes, list[memoryview]]:
    buffers: list[memoryview] = []

    def is_in_band(buffer: pickle.PickleBuffer) -> bool:
        memory = buffer.raw()
        if len(memory) >= LARGE:
            buffers.append(memory)
        return len(memory) < LARGE

    return cloudpickle.dumps(value, 5, buffer_callback=is_in_band), buffers


def pack(label: bytes, value: object, is_plain: bool) -> Union[bytes, Parts]:
    """`is_plain` says that the value has nothing but containers and PLAIN_TYPES."""
    pickled, buffers = (pickle.dumps(value, 5), []) if is_plain else _pickle_with_buffers(value)
    if buffers or len(label) + len(pickled) >= LARGE:
        return Parts(label, pickled, buffers)
    return _HEADER.pack(len(label), 0, len(pickled)) + label + pickled


class _Hold:
    def __init__(self, hold: int) -> None:
        self._hold = hold
        self._release = _library.hold_release  # the module may be gone before this is

    def __del__(self) -> None:
        self._release(self._hold)


def take(address: int, size: int, hold: Callable[[int], Optional[int]], holder: int) -> Bytes:
    """A message of the library's, for as long as anything refers to it."""
    if size < LARGE:
        return ctypes.string_at(address, size)
    memory: Any = (ctypes.c_char * size).from_address(address)
    memory.hold = _Hold(_library.check(hold(holder)))
    return memoryview(memory).cast("B")


def label_of(message: Bytes) -> bytes:
    size, count, _ = _HEADER.unpack_from(message)
    start = _HEADER.size + 8 * count
    return bytes(message[start:start + size])


def value_of(message: Bytes) -> Any:
    label_size, count, size = _HEADER.unpack_from(message)
    start = _HEADER.size + 8 * count + label_size
    if count == 0:
        return pickle.loads(message[start:start + size])
    buffers, end = [], start + size
    for buffer_size in struct.unpack_from(f"<{count}Q", message, _HEADER.size):
        end += -end % _ALIGNMENT + buffer_size
        buffers.append(message[end - buffer_size:end])
    return pickle.loads(message[start:start + size], buffers=buffers)
