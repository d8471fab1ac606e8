#!/usr/bin/env python3
"""vagus-python-host PATH NAME: keeps one of Ganglia's Python modules loaded for gmond.

It speaks gmond/plugin/protocol.h. Most published modules need Python 2.7, so this runs there too,
and has its types in comments.
"""
import ctypes
import os
import signal
import sys
import traceback
from types import ModuleType

if sys.version_info >= (3,):
    import importlib.util
    from typing import IO, Any, Dict, Iterator  # noqa: F401

    Descriptor = Dict[str, Any]

    def encode(value):  # type: (object) -> bytes
        return value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape")

    def load_source(name, path):  # type: (str, str) -> ModuleType
        specification = importlib.util.spec_from_file_location(name, path)
        assert specification and specification.loader
        module = importlib.util.module_from_spec(specification)
        sys.modules.setdefault(name, module)
        specification.loader.exec_module(module)
        return module
else:
    from imp import load_source

    def encode(value):
        return value.encode("utf-8") if isinstance(value, type(u"")) else str(value)

PARAMETER_PREFIX = "VAGUS_PARAM_"
PR_SET_PDEATHSIG = 1
USUAL_TMAX = 60
TYPES = {"string": "string", "uint": "uint32", "int": "int32", "float": "float",
         "double": "double"}
SLOPES = {"zero", "positive", "negative", "both", "derivative"}
OPTIONS = {"units": "units", "format": "format", "description": "desc", "groups": "group",
           "spoof_host": "spoof", "title": "title"}
OWN_KEYS = {"name", "call_back", "time_max", "value_type", "slope"}
# What Python 3 has renamed or dropped, as its errors quote it.
OF_PYTHON_2 = """ConfigParser Queue StringIO cPickle cStringIO commands httplib thread urllib2
urlparse xmlrpclib basestring file long unicode xrange has_key iteritems iterkeys itervalues
urlopen""".split()


def quoted(value):  # type: (object) -> bytes
    text = encode(value)
    for plain, escaped in (b"\\", b"\\\\"), (b'"', b'\\"'), (b"\n", b"\\n"), (b"\0", b""):
        text = text.replace(plain, escaped)
    return b'"' + text + b'"'


def advice(error):  # type: (BaseException) -> str
    if sys.version_info[0] == 2:
        return " (it ran on Python 2)" if isinstance(error, SyntaxError) else ""
    lacks = isinstance(error, (ImportError, NameError, AttributeError))
    if isinstance(error, SyntaxError) or \
            lacks and any("'%s'" % name in str(error) for name in OF_PYTHON_2):
        return ('; if it is written for Python 2, set interpreter = "python2" in its module '
                "section, or python_interpreter in globals")
    return ""


def explain(error):  # type: (BaseException) -> bytes
    """One line, with the place in the module. Call it while the error is handled."""
    if isinstance(error, SyntaxError):
        text = encode("%s:%s: %s" % (error.filename, error.lineno, error.msg))
    else:
        places = ["%s:%s: " % (frame[0], frame[1])
                  for frame in traceback.extract_tb(sys.exc_info()[2]) if frame[0] == sys.argv[1]]
        text = encode("".join(places[-1:])) + \
            encode(traceback.format_exception_only(type(error), error)[0])
    return b" ".join(text.split()) + encode(advice(error))


def type_of(descriptor):  # type: (Descriptor) -> str
    return TYPES.get(str(descriptor.get("value_type", "uint")).lower(), "double")


def tmax_of(descriptor):  # type: (Descriptor) -> int
    try:
        return int(descriptor["time_max"])
    except (KeyError, TypeError, ValueError):
        return USUAL_TMAX


def describe(descriptor):  # type: (Descriptor) -> bytes
    slope = str(descriptor.get("slope", "both")).lower()
    options = [("type", type_of(descriptor)), ("tmax", tmax_of(descriptor)),
               ("slope", slope if slope in SLOPES else "unspecified")]
    options += [(OPTIONS.get(key.lower(), "extra:" + key), value)
                for key, value in descriptor.items()
                if key not in OWN_KEYS and isinstance(value, (bytes, type(u""), int, float))]
    return b" ".join([quoted(descriptor.get("name", "")), b"nan"]
                     + [quoted(key) + b"=" + quoted(value) for key, value in options])


def collect(descriptor):  # type: (Descriptor) -> bytes
    name = descriptor.get("name", "")
    try:
        value = descriptor["call_back"](name)
        if value is None:
            return quoted(name) + b" nan"
        is_text = type_of(descriptor) == "string"
        return quoted(name) + b" " + (quoted(value) if is_text else encode(repr(float(value))))
    except (Exception, SystemExit) as error:
        return b".fault " + b" ".join(encode(name).split()) + b": " + explain(error)


def offer_ganglia_module():  # type: () -> None
    """Ganglia's loader lets modules `import ganglia`."""
    ganglia = ModuleType("ganglia")
    setattr(ganglia, "get_debug_msg_level", lambda: 0)
    sys.modules["ganglia"] = ganglia


def load(path, name):  # type: (str, str) -> ModuleType
    # Last, as in Ganglia: the folder has files such as redis.py, which must hide no library.
    sys.path[:] = sys.path[1:] + [os.path.dirname(os.path.abspath(path))]
    sys.dont_write_bytecode = True
    offer_ganglia_module()
    return load_source(name, path)


def lower_own_keys(descriptor):  # type: (dict[object, Any]) -> Descriptor
    return {str(key).lower() if str(key).lower() in OWN_KEYS else str(key): value
            for key, value in descriptor.items()}


def start(module):  # type: (ModuleType) -> list[Descriptor]
    parameters = {key[len(PARAMETER_PREFIX):]: value for key, value in os.environ.items()
                  if key.startswith(PARAMETER_PREFIX)}
    given = module.metric_init(parameters)
    return [lower_own_keys(each) for each in ([given] if hasattr(given, "items") else given or [])
            if hasattr(each, "items")]


def answer(descriptors, request):  # type: (list[Descriptor], str) -> Iterator[bytes]
    verb, _, marks = request.strip().partition(" ")
    for number, descriptor in enumerate(descriptors):
        if verb == "describe":
            yield describe(descriptor)
        elif marks[number:number + 1] == "1":
            yield collect(descriptor)
    yield b".done"


def take_streams():  # type: () -> tuple[IO[str], IO[bytes]]
    """The module finds an empty input, and what it prints goes to standard error."""
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def main():  # type: () -> None
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    requests, replies = take_streams()
    try:
        module = load(sys.argv[1], sys.argv[2])
        descriptors = start(module)
        # Python 2 would read ahead in a plain loop over the file, and so never answer.
        for request in iter(requests.readline, ""):
            replies.write(b"\n".join(answer(descriptors, request)) + b"\n")
            replies.flush()
        getattr(module, "metric_cleanup", lambda: None)()
    except Exception as error:
        replies.write(b".failed " + explain(error) + b"\n")
        replies.flush()
    except SystemExit as end:
        # gmond reports the status with the last line that the module printed.
        sys.stdout.flush()
        if not isinstance(end.code, int):
            sys.stderr.write("%s\n" % end.code)
        os._exit(end.code if isinstance(end.code, int) else 1)
    # Many modules leave a thread running, which an ordinary exit would wait for.
    os._exit(0)


if __name__ == "__main__":
    main()
