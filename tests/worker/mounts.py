"""A FUSE mount whose server can be stopped, as that of a network file system may be."""
import os
import signal
import subprocess
from pathlib import Path

from harness.waiting import wait_for


class Mount:
    """`path` shows the folder `behind`, which never hangs."""

    def __init__(self, host, path, *options):
        self.path = path
        self.behind = path.with_name(f"{path.name}-behind")
        for folder in self.path, self.behind:
            folder.mkdir()
            folder.chmod(0o777)
        self.server = host.start("bindfs", "-f", "-o", "attr_timeout=0,entry_timeout=0",
                                 *options, self.behind, self.path)
        wait_for(lambda: os.path.ismount(path), "the mount")

    def hang(self):
        self.server.send(signal.SIGSTOP)
        os.waitpid(self.server.pid, os.WUNTRACED)

    def recover(self):
        self.server.send(signal.SIGCONT)

    def close(self):
        self.recover()
        subprocess.run(["umount", "--lazy", self.path], check=True)


def start_worker_after(cluster, name, code, word, **options):
    """In a mount namespace of its own, where the shell code has run with `word` as $0."""
    usual = cluster.host.entrance
    cluster.host.entrance = ["unshare", "--mount", "sh", "-ec", f'{code}; exec "$@"', word]
    try:
        return cluster.start_worker(name, **options)
    finally:
        cluster.host.entrance = usual


def status_of(daemon, field):
    """A number from /proc/PID/status."""
    return int(Path(f"/proc/{daemon.pid}/status").read_text().split(f"\n{field}:")[1].split()[0])


def wait_for_reason(user, job, reason):
    wait_for(lambda: reason in user("why", job).stdout, f"job {job} to be explained by {reason!r}")
