"""Someone who types vagus commands in a folder."""
import json
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any, Optional

from harness.cluster import Cluster
from harness.processes import Daemon, Word
from harness.waiting import wait_for


def held(gate: str = "go") -> str:
    """Shell code that returns once the file `gate` exists."""
    return f"until [ -e {gate} ]; do sleep 0.05; done"


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class User:
    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self.cluster = cluster
        self.folder = folder

    def __call__(self, *arguments: Word, status: int = 0,
                 **options: Any) -> "CompletedProcess[str]":
        result = self.cluster.vagus(*arguments, check=False, **{"cwd": self.folder, **options})
        assert result.returncode == status, f"{arguments}:\n{result.stdout}\n{result.stderr}"
        return result

    def lines(self, *arguments: Word, **options: Any) -> list[str]:
        return self(*arguments, **options).stdout.splitlines()

    def json(self, command: str, *arguments: Word) -> Any:
        return json.loads(self(command, "--json", *arguments).stdout)

    def start(self, *arguments: Word, **options: Any) -> Daemon:
        return self.cluster.start_vagus(*arguments, cwd=self.folder, **options)

    def submit(self, *arguments: Word, **options: Any) -> int:
        return int(self("submit", *arguments, **options).stdout)

    def open(self, gate: str = "go") -> None:
        (self.folder / gate).touch()

    def read_line(self, name: str, seconds: float = 30) -> str:
        """Waits until a task has written the file."""
        path = self.folder / name
        wait_for(lambda: path.read_text().endswith("\n"), f"a line in {name}", seconds)
        return path.read_text().strip()

    def running(self, count: int, *job: Word) -> Any:
        """Waits until just so many tasks run, and returns them."""
        def started() -> Optional[list[Any]]:
            tasks = self.json("ps", *job)
            return [tasks] if len(tasks) == count and all(task["pid"] for task in tasks) else None

        return wait_for(started, f"{count} running tasks")[0]

    def close(self) -> None:
        self.cluster.vagus("cancel", "--all", check=False)
        self.cluster.vagus("wait", check=False)
