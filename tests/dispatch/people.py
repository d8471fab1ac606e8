"""Users of the operating system who exist in this mount namespace alone."""
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness.paths import BIN

NUMBERS = {"first": 61001, "second": 61002}
SHARED_GROUP = 61000


class Person:
    """Stands in for a Cluster, so that a User can type as this person."""

    def __init__(self, name, cluster, programs, state=None):
        self.name = name
        self.cluster = cluster
        self.programs = programs
        self.environment = {**os.environ, "VAGUS_DIR": str(state or cluster.folder)}
        self.entrance = ["setpriv", "--reuid", name, "--regid", name, "--init-groups"]

    def at(self, node):
        return Person(self.name, self.cluster, self.programs, self.cluster.node_folder(node))

    def vagus(self, *arguments, **options):
        return self.cluster.host.run(*self.entrance, self.programs / "vagus", *arguments,
                                     env={**self.environment, **options.pop("env", {})}, **options)

    def start_vagus(self, *arguments, **options):
        return self.cluster.host.start(*self.entrance, self.programs / "vagus", *arguments,
                                       env=self.environment, **options)


@contextmanager
def acting_as(name):
    """Connections that are made in the block have that user's credentials."""
    os.seteuid(NUMBERS[name])
    try:
        yield
    finally:
        os.seteuid(0)


@contextmanager
def accounts(folder):
    """Yields a function that gives the two of them for a cluster. Only machines that are added in
    the block know them. Only the first is in the group `shared`."""
    additions = {
        "passwd": [f"{name}:x:{number}:{number}::/:/bin/sh" for name, number in NUMBERS.items()],
        "group": [*(f"{name}:x:{number}:" for name, number in NUMBERS.items()),
                  f"shared:x:{SHARED_GROUP}:first"]}
    for name, lines in additions.items():
        (folder / name).write_text(Path("/etc", name).read_text() + "\n".join(lines) + "\n")
        subprocess.run(["mount", "--bind", folder / name, f"/etc/{name}"], check=True)

    programs = folder / "bin"  # the build folder may be closed to them
    programs.mkdir()
    for program in "vagus", "vagus-worker":
        shutil.copy(BIN / program, programs)
    folder.chmod(0o1777)
    try:
        yield lambda cluster: [Person(name, cluster, programs) for name in NUMBERS]
    finally:
        subprocess.run(["umount", "/etc/passwd", "/etc/group"], check=True)


@contextmanager
def people(cluster, folder):
    with accounts(folder) as people_of:
        yield people_of(cluster)
