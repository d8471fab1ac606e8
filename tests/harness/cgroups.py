"""Control groups that make one machine look like several uneven ones. They need real root."""
import os
import signal
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Optional

from harness.processes import Word
from harness.waiting import wait_for

ROOT = Path("/sys/fs/cgroup")
PERIOD_MICROSECONDS = 20_000


def own_v1_folder(controller: str) -> Path:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            return (ROOT / controller / path.lstrip("/")).resolve()
    raise RuntimeError(f"no cgroup v1 hierarchy has the {controller} controller")


class Cgroup:
    """`cores` is a CPU quota and `memory` a limit in bytes."""

    def __init__(self, cores: Optional[float] = None, memory: Optional[int] = None) -> None:
        name = f"vagus-test-{uuid.uuid4().hex[:8]}"
        quota = round(cores * PERIOD_MICROSECONDS) if cores else None
        if (ROOT / "cgroup.controllers").exists():
            cpu_folder = memory_folder = ROOT / name
            settings = {cpu_folder / "cpu.max": f"{quota or 'max'} {PERIOD_MICROSECONDS}",
                        memory_folder / "memory.max": f"{memory or 'max'}"}
        else:
            cpu_folder, memory_folder = own_v1_folder("cpu") / name, own_v1_folder("memory") / name
            settings = {cpu_folder / "cpu.cfs_period_us": f"{PERIOD_MICROSECONDS}",
                        cpu_folder / "cpu.cfs_quota_us": f"{quota or -1}",
                        memory_folder / "memory.limit_in_bytes": f"{memory or -1}"}
        self.folders = sorted({cpu_folder, memory_folder})
        for folder in self.folders:
            folder.mkdir()
        for path, value in settings.items():
            path.write_text(value)
        leaves = self.folders
        if cpu_folder == memory_folder:  # as systemd's Delegate=yes and a worker would leave it
            os.setxattr(memory_folder, "user.delegate", b"1")
            leaves = [memory_folder / "daemons"]
            leaves[0].mkdir()
        joining = "".join(f"echo $$ >'{folder}/cgroup.procs'; " for folder in leaves)
        self.entrance: list[Word] = ["sh", "-ec", joining + 'exec "$@"', "sh"]

    def memory_kills(self) -> int:
        """Not 0 once the kernel has killed a process in it, or below it, for lack of memory."""
        return sum(int(line.split()[1]) for folder in self.folders
                   for name in ("memory.events", "memory.oom_control")
                   for path in folder.rglob(name) for line in path.read_text().splitlines()
                   if line.startswith("oom_kill "))

    def close(self) -> None:
        wait_for(self._try_to_remove, "the cgroup to empty")

    def _try_to_remove(self) -> bool:
        for top in self.folders:
            for folder, _, _ in os.walk(top, topdown=False):
                for pid in map(int, Path(folder, "cgroup.procs").read_text().split()):
                    with suppress(ProcessLookupError):
                        if pid > 0:
                            os.kill(pid, signal.SIGKILL)
                os.rmdir(folder)
        return True
