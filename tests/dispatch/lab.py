"""A site as a lab has it: a head, the nodes a and b that share its home folder, the node far that
does not, and two users."""
import itertools
import os
import signal
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

from harness.cluster import Cluster
from harness.hosts import Network
from harness.mpi import mpi_environment
from harness.paths import BUILD
from harness.user import User
from people import accounts

INSTALLED = Path("/run/installed")  # the build folder, whose own path may be closed to users
SERIALS = itertools.count(1)


class Lab:
    def __init__(self, network, home, people_of):
        self.home = home
        self.cluster = Cluster(network.add("head")).using(INSTALLED / "bin")
        self.dispatcher = self.cluster.start_dispatcher(metrics=False)
        self.hosts = {name: network.add(name) for name in ("a", "b", "far")}
        self.hosts["far"].run("mount", "-t", "tmpfs", "tmpfs", home)
        self.workers = {}
        for name in self.hosts:
            self.start_worker(name)
        self.people = people_of(self.cluster)
        for person in self.people:
            person.programs = self.cluster.programs
            person.environment = {**mpi_environment(), "VAGUS_DIR": str(self.cluster.folder),
                                  "PATH": f"{INSTALLED}/bin:/usr/bin:/bin", "SHELL": "/bin/bash"}

    def start_worker(self, name):
        self.workers[name] = self.cluster.start_worker(
            name, self.hosts[name], "--resource", "gpu=2", "--label", f"partition={name}", slots=2)

    def user(self, index):
        """In a new folder of their own."""
        person = self.people[index]
        folder = self.home / f"{person.name}{next(SERIALS)}"
        folder.mkdir()
        subprocess.run(["chown", f"{person.name}:", folder], check=True)
        person.environment["HOME"] = str(folder)
        return User(person, folder)

    def restart_dispatcher(self):
        self.cluster.vagus("resume", "a")  # returns once all so far is in the journal
        self.dispatcher.stop(signal.SIGKILL)
        self.dispatcher = self.cluster.start_dispatcher(metrics=False)
        for name in self.hosts:
            self.cluster.wait_for_node(name, lambda node: node["state"] == "up", "to be back")


@contextmanager
def open_lab(folder):
    INSTALLED.mkdir(exist_ok=True)
    if not os.path.ismount(INSTALLED):
        subprocess.run(["mount", "--bind", "--read-only", BUILD, INSTALLED], check=True)
    (folder / "home").mkdir()
    with accounts(folder) as people_of, closing(Network(folder / "network")) as network:
        yield Lab(network, folder / "home", people_of)


def script(user, text, name="job.sh"):
    path = user.folder / name
    path.write_text(text if text.startswith("#!") else "#!/bin/bash\nset -e\n" + text)
    path.chmod(0o755)
    return name


def run_script(user, text, *options, status=0):
    """Returns the lines that it printed."""
    result = user("submit", "--wait", *options, script(user, text), status=status)
    return user.lines("logs", result.stdout.split()[0])
