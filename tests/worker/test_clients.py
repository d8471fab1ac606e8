"""No user can take all of a worker's connections, descriptors or look-ups."""
import resource
import select
import shutil
import socket
from contextlib import ExitStack, contextmanager

from harness.user import User
from harness.waiting import wait_for
from mounts import start_worker_after, status_of

DESCRIPTORS = 256


def limit_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


@contextmanager
def hoard(cluster):
    """Opens more connections to the worker than it has descriptors."""
    with ExitStack() as stack:
        for _ in range(2 * DESCRIPTORS):
            hoarded = stack.enter_context(socket.socket(socket.AF_UNIX))
            hoarded.settimeout(20)
            hoarded.connect(str(cluster.node_folder("a") / "control.sock"))
            select.select([hoarded], [], [], 0.002)
        yield


def ask_on_the_node(cluster):
    return cluster.host.run("vagus", "nodes", "--dir", cluster.node_folder("a"), check=False,
                            timeout=20)


def test_a_user_who_hoards_connections_is_refused_and_hurts_no_other(cluster, user, users):
    cluster.start_worker("a", preexec_fn=limit_descriptors)
    other = User(users[0].cluster.at("a"), user.folder)
    with hoard(cluster):
        assert other("nodes", timeout=20).stdout
        assert users[0]("run", "echo", ":::", "fine", timeout=20).stdout == "fine\n"
        wait_for(lambda: "you hold 64 connections" in ask_on_the_node(cluster).stderr, "a refusal")
    wait_for(lambda: ask_on_the_node(cluster).returncode == 0, "connections to be given again")


def test_connections_that_wait_for_a_hung_user_database_are_rationed(cluster, user, users, mount):
    ldap = mount("ldap")
    shutil.copy("/etc/passwd", ldap.behind)
    worker = start_worker_after(cluster, "a", 'mount --bind "$0" /etc/passwd', ldap.path / "passwd",
                                preexec_fn=limit_descriptors)
    ldap.hang()
    with hoard(cluster):
        assert "you hold 128 connections" in ask_on_the_node(cluster).stderr
        assert status_of(worker, "Threads") < 8
        other = User(users[0].cluster.at("a"), user.folder).start("nodes")
        assert user("run", "echo", ":::", "fine", timeout=20).stdout == "fine\n"
        assert other.running
        ldap.recover()
        assert other.wait(20) == 0
