"""Four nodes of one slot, and tasks that each meet another fate."""
import signal

import pytest

from harness.cluster import Cluster
from harness.paths import BUILD
from harness.user import held

FATE = f"""#!/bin/sh
case $1 in
fails) exit 3 ;;
hungry) {held("together")}; head -c 2G /dev/zero | tail -n 1 ;;
cancelled | lost) echo $VAGUS_JOB.$VAGUS_TASK $VAGUS_NODE >$1.at; exec sleep 600 ;;
esac
"""


@pytest.fixture
def cluster(real_root, local):
    cluster = Cluster(local)
    cluster.start_dispatcher(metrics=False)
    cluster.workers = {name: cluster.start_worker(name) for name in "abcd"}
    return cluster


@pytest.fixture
def start(cluster, user):
    """Starts an engine, with Slurm's commands on PATH."""
    path = f"{BUILD}/libexec/vagus/slurm:{BUILD}/bin:/usr/bin:/bin"
    environment = {**cluster.environment, "PATH": path, "USER": "root", "HOME": str(user.folder)}
    (user.folder / "fate").write_text(FATE)
    (user.folder / "fate").chmod(0o755)
    return lambda *command, **more: cluster.host.start(*command, cwd=user.folder,
                                                       env={**environment, **more})


@pytest.fixture
def meet_fates(cluster, user, start):
    """Runs an engine to its end, and returns its exit status and all that it printed."""
    def run(*command):
        engine = start(*command)
        task, _ = user.read_line("cancelled.at", 120).split()
        _, node = user.read_line("lost.at", 120).split()
        user.open("together")
        user("cancel", task)
        cluster.workers[node].stop(signal.SIGKILL)
        return engine.wait(120), engine.log

    return run
