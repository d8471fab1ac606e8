"""Somebody who is logged in to a machine, and is not root."""
import os

from harness.hosts import Host
from harness.processes import live_processes


class Login(Host):
    """Stands in for the machine, so that a Cluster on it is that person's."""

    def __init__(self, machine, name, home, programs, **variables):
        super().__init__(home, machine.name, machine.address)
        self.daemons = machine.daemons
        variables = {"HOME": home, "TMPDIR": home / "tmp", "XDG_STATE_HOME": home / "state",
                     "PATH": f"{programs}:{os.defpath}", **variables}
        self.entrance = [*machine.entrance, "setpriv", "--reuid", name, "--regid", name,
                         "--init-groups", "env",
                         *(f"{key}={value}" for key, value in variables.items())]


def our_processes(programs):
    """Their command lines, by process id."""
    return {pid: command for pid, command in live_processes().items()
            if str(programs.parent) in command or command.startswith(("vagus", "gmond", "gmetad"))}
