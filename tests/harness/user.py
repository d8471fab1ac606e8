"""Someone who types vagus commands in a folder."""
import json
from pathlib import Path

from harness.waiting import wait_for


def held(gate="go"):
    """Shell code that returns once the file `gate` exists."""
    return f"until [ -e {gate} ]; do sleep 0.05; done"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class User:
    def __init__(self, cluster, folder):
        self.cluster = cluster
        self.folder = folder

    def __call__(self, *arguments, status=0, **options):
        result = self.cluster.vagus(*arguments, check=False, **{"cwd": self.folder, **options})
        assert result.returncode == status, f"{arguments}:\n{result.stdout}\n{result.stderr}"
        return result

    def lines(self, *arguments, **options):
        return self(*arguments, **options).stdout.splitlines()

    def json(self, command, *arguments):
        return json.loads(self(command, "--json", *arguments).stdout)

    def start(self, *arguments, **options):
        return self.cluster.start_vagus(*arguments, cwd=self.folder, **options)

    def submit(self, *arguments, **options):
        return int(self("submit", *arguments, **options).stdout)

    def open(self, gate="go"):
        (self.folder / gate).touch()

    def read_line(self, name, seconds=30):
        """Waits until a task has written the file."""
        path = self.folder / name
        wait_for(lambda: path.read_text().endswith("\n"), f"a line in {name}", seconds)
        return path.read_text().strip()

    def running(self, count, *job):
        """Waits until just so many tasks run, and returns them."""
        def started():
            tasks = self.json("ps", *job)
            return [tasks] if len(tasks) == count and all(task["pid"] for task in tasks) else None

        return wait_for(started, f"{count} running tasks")[0]

    def close(self):
        self.cluster.vagus("cancel", "--all", check=False)
        self.cluster.vagus("wait", check=False)
