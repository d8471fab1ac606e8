"""What processes have used so far, threads included."""
import time
from typing import NamedTuple

from benchlib.usage import own_cpu_seconds, proc_field
from harness.processes import Daemon


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    written_bytes: int  # as the kernel counts them when a page of a file turns dirty

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(self.seconds - earlier.seconds, self.cpu_seconds - earlier.cpu_seconds,
                     self.written_bytes - earlier.written_bytes)


def usage(*daemons: Daemon) -> Usage:
    return Usage(time.monotonic(), sum(own_cpu_seconds(daemon.pid) for daemon in daemons),
                 sum(proc_field(daemon.pid, "io", "write_bytes") for daemon in daemons))


def peak_megabytes(daemon: Daemon) -> float:
    return proc_field(daemon.pid, "status", "VmHWM") * 1024 / 1e6
