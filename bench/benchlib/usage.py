"""What a process uses, alone or with all its children."""
import ctypes
import os
import re
import time
from pathlib import Path


def proc_field(pid: int, file: str, name: str) -> int:
    found = re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    assert found, f"process {pid} has no {name}"
    return int(found[1])


def own_cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def family(pid: int) -> list[int]:
    children = [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children")
                for child in path.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def cpu_seconds(pid: int) -> float:
    """Children that have ended count in whole ticks, which is all that the kernel keeps of them."""
    total = 0.0
    for member in family(pid):
        fields = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()
        total += own_cpu_seconds(member)
        total += (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return total


def kilobytes(pid: int, kind: str = "Pss") -> int:
    return sum(int(amount) for member in family(pid) for amount in re.findall(
        rf"^{kind}: +(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text(), re.M))
