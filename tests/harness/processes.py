"""Programs that run in the background, with their output in a file."""
import os
import select
import signal
import subprocess
from pathlib import Path
from typing import Any, Sequence, Union

from harness.waiting import wait_for

Word = Union[str, bytes, int, Path]


def words(command: Sequence[Word]) -> list[Union[str, bytes]]:
    return [word if isinstance(word, bytes) else str(word) for word in command]


class Daemon:
    """Standard output and error both go to `log_path`, unless `options` says otherwise."""

    def __init__(self, command: Sequence[Word], log_path: Path, **options: Any) -> None:
        self.log_path = log_path
        with log_path.open("ab") as log:
            defaults: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log,
                                        "start_new_session": True}
            self.process = subprocess.Popen(words(command), **{**defaults, **options})
        self.pid = self.process.pid

    @property
    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def wait_for_log(self, text: str, seconds: float = 30) -> None:
        wait_for(lambda: not self.running or text in self.log, f"{text!r} in the log", seconds)
        assert text in self.log, f"it ended without saying {text!r}:\n{self.log}"

    def send(self, number: int) -> None:
        self.process.send_signal(number)

    def wait(self, seconds: float = 30) -> int:
        return self.process.wait(seconds)

    def stop(self, number: int = signal.SIGTERM, seconds: float = 30) -> int:
        """Returns the exit status."""
        # In this order: a SIGCONT that meets LeakSanitizer's check at exit makes it wait for ever.
        if number != signal.SIGKILL:
            self.send(signal.SIGCONT)
        self.send(number)
        try:
            return self.wait(seconds)
        finally:
            self.process.kill()


def live_processes() -> dict[int, str]:
    """The command lines of everything in this process namespace, zombies aside."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            command = (entry / "cmdline").read_bytes()
        except OSError:
            continue
        if command:
            found[int(entry.name)] = command.replace(b"\0", b" ").decode(errors="replace").strip()
    return found


def stop_detached(pid: int) -> None:
    """Returns once all its threads have ended, and so its ports are free."""
    process = os.pidfd_open(pid)
    try:
        signal.pidfd_send_signal(process, signal.SIGTERM)
        assert select.select([process], [], [], 30)[0], f"process {pid} did not end"
    finally:
        os.close(process)
