"""What processes have used so far, threads included."""
import ctypes
import re
import time
from pathlib import Path
from typing import NamedTuple

from harness.processes import Daemon


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    written_bytes: int  # as the kernel counts them when a page of a file turns dirty

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(self.seconds - earlier.seconds, self.cpu_seconds - earlier.cpu_seconds,
                     self.written_bytes - earlier.written_bytes)


def field(daemon: Daemon, file: str, name: str) -> int:
    found = re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{daemon.pid}/{file}").read_text(), re.M)
    assert found, f"no {name} for {daemon.log_path}"
    return int(found[1])


def cpu_seconds(daemon: Daemon) -> float:
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(daemon.pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def usage(*daemons: Daemon) -> Usage:
    return Usage(time.monotonic(), sum(map(cpu_seconds, daemons)),
                 sum(field(daemon, "io", "write_bytes") for daemon in daemons))


def peak_megabytes(daemon: Daemon) -> float:
    return field(daemon, "status", "VmHWM") * 1024 / 1e6
