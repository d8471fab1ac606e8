"""A head and the nodes a and b, each with two slots and a network of its own."""
import os
import textwrap

import pytest

from harness.cluster import Cluster
from harness.python import PYTHON, python_environment

PRELUDE = """
import os, sys, time, vagus
from concurrent.futures import wait

def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)

def held(name, gate="go"):
    with open(name + ".tmp", "w") as file:
        print(os.environ.get("VAGUS_NODE"), os.getpid(), file=file)
    os.rename(name + ".tmp", name)
    until(lambda: os.path.exists(gate))
    return os.environ.get("VAGUS_NODE")
"""


@pytest.fixture
def cluster(network):
    cluster = Cluster(network.add("head"))
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.hosts = {name: network.add(name) for name in "ab"}
    cluster.workers = {name: cluster.start_worker(name, host, "--resource", "gpu=1", slots=2)
                       for name, host in cluster.hosts.items()}
    for name in cluster.hosts:
        cluster.wait_for_node(name, bool, "to join")
    return cluster


class Python:
    """Runs code as a script, whose functions are in __main__ as a notebook's are."""

    def __init__(self, host, folder, environment):
        self.host = host
        self.options = {"cwd": folder, "env": {**environment, **python_environment()}}
        self.script = folder / "script.py"

    def command(self, code):
        self.script.write_text(PRELUDE + textwrap.dedent(code))
        return PYTHON, self.script

    def __call__(self, code):
        return self.host.run(*self.command(code), **self.options)

    def start(self, code):
        return self.host.start("env", "--default-signal=INT", *self.command(code), **self.options)


@pytest.fixture
def python(cluster, tmp_path):
    return Python(cluster.host, tmp_path, cluster.environment)


@pytest.fixture
def laptop(local, tmp_path):
    return Python(local, tmp_path, os.environ)


@pytest.fixture(params=["python", "laptop"])
def anywhere(request):
    return request.getfixturevalue(request.param)
