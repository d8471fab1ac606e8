#!/usr/bin/env python3
"""vagus-python-host PATH NAME: keeps one of Ganglia's Python modules loaded for gmond.

It speaks gmond/plugin/protocol.h.
"""
import ctypes
import importlib.util
import os
import signal
import sys
import traceback
from types import ModuleType
from typing import Any, Iterator, TextIO

PARAMETER_PREFIX = "VAGUS_PARAM_"
PR_SET_PDEATHSIG = 1
TYPES = {"string": "string", "uint": "uint32", "int": "int32", "float": "float",
         "double": "double"}
SLOPES = {"zero", "positive", "negative", "both", "derivative"}
OPTIONS = {"units": "units", "format": "format", "description": "desc", "groups": "group",
           "spoof_host": "spoof", "title": "title"}
OWN_KEYS = {"name", "call_back", "time_max", "value_type", "slope"}

Descriptor = dict[str, Any]


def quoted(value: object) -> str:
    text = value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)
    for plain, escaped in ("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\0", ""):
        text = text.replace(plain, escaped)
    return f'"{text}"'


def explain(error: BaseException) -> str:
    """One line, with the place in the module."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: {error.msg} (modules must run on Python 3)"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename == __file__ else f"{frame.filename}:{frame.lineno}: "
    return " ".join(f"{place}{type(error).__name__}: {error}".split())


def type_of(descriptor: Descriptor) -> str:
    return TYPES.get(str(descriptor.get("value_type", "uint")).lower(), "double")


def describe(descriptor: Descriptor) -> str:
    slope = str(descriptor.get("slope", "both")).lower()
    options = {"type": type_of(descriptor), "slope": slope if slope in SLOPES else "unspecified",
               "tmax": int(descriptor.get("time_max", 60))}
    for key, value in descriptor.items():
        if key not in OWN_KEYS and isinstance(value, (str, int, float)):
            options[OPTIONS.get(key.lower(), f"extra:{key}")] = value
    words = (f"{quoted(key)}={quoted(value)}" for key, value in options.items())
    return f"{quoted(descriptor['name'])} nan {' '.join(words)}"


def collect(descriptor: Descriptor) -> str:
    name = descriptor["name"]
    try:
        value = descriptor["call_back"](name)
        if value is None:
            return f"{quoted(name)} nan"
        is_text = type_of(descriptor) == "string"
        return f"{quoted(name)} {quoted(value) if is_text else float(value)}"
    except Exception as error:
        return f".fault {' '.join(str(name).split())}: {explain(error)}"


def offer_ganglia_module() -> None:
    """Ganglia's loader lets modules `import ganglia`."""
    ganglia = ModuleType("ganglia")
    setattr(ganglia, "get_debug_msg_level", lambda: 0)
    sys.modules["ganglia"] = ganglia


def load(path: str, name: str) -> ModuleType:
    sys.path[0] = os.path.dirname(os.path.abspath(path))
    sys.dont_write_bytecode = True
    offer_ganglia_module()
    specification = importlib.util.spec_from_file_location(name, path)
    assert specification and specification.loader
    module = importlib.util.module_from_spec(specification)
    sys.modules.setdefault(name, module)
    specification.loader.exec_module(module)
    return module


def start(module: ModuleType) -> list[Descriptor]:
    parameters = {key[len(PARAMETER_PREFIX):]: value for key, value in os.environ.items()
                  if key.startswith(PARAMETER_PREFIX)}
    descriptors = module.metric_init(parameters)
    return [descriptors] if isinstance(descriptors, dict) else list(descriptors or [])


def answer(descriptors: list[Descriptor], request: str) -> Iterator[str]:
    verb, _, marks = request.strip().partition(" ")
    if verb == "describe":
        yield from map(describe, descriptors)
    yield from (collect(descriptor) for descriptor, mark in zip(descriptors, marks) if mark == "1")
    yield ".done"


def take_streams() -> tuple[TextIO, TextIO]:
    """The module finds an empty input, and what it prints goes to standard error."""
    requests = open(os.dup(0), encoding="ascii")
    replies = open(os.dup(1), "w", encoding="utf-8", errors="surrogateescape")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    requests, replies = take_streams()
    try:
        module = load(sys.argv[1], sys.argv[2])
        descriptors = start(module)
        for request in requests:
            print("\n".join(answer(descriptors, request)), file=replies, flush=True)
        getattr(module, "metric_cleanup", lambda: None)()
    except Exception as error:
        print(f".failed {explain(error)}", file=replies, flush=True)
    # Many modules leave a thread running, which an ordinary exit would wait for.
    os._exit(0)


if __name__ == "__main__":
    main()
