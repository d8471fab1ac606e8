"""`vagus add` and `vagus remove`, through a real sshd, for somebody who is not root."""
import os
import signal

import pytest

from harness.cluster import Cluster
from harness.sshd import start_sshd
from harness.user import User, held
from harness.waiting import wait_for
from login import Login, our_processes

SSH = ("--ssh", "ssh -F ssh_config")
LONG = "a-node-with-a-long-name.in.a.domain.example"


class Site:
    """A head, and machines that share the user's home with it."""

    def __init__(self, network, home, programs):
        self.network = network
        self.home = home
        self.programs = programs
        self.login = Login(network.add("head"), "first", home, programs)
        self.login.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "id")
        (home / "ssh_config").write_text("IdentityFile id\nUserKnownHostsFile known\n")

    def add_machine(self, name):
        machine = self.network.add(name)
        variables = {key: value for key, value in os.environ.items() if key.endswith("SAN_OPTIONS")}
        sshd = start_sshd(machine, self.home / "id.pub",
                          {"HOME": self.home, "TMPDIR": self.home / "tmp", **variables})
        with (self.home / "known").open("a") as known:
            known.write(f"{name} {(machine.folder / 'host_key.pub').read_text()}")
        return sshd

    def up(self, *arguments):
        cluster = Cluster(self.login).using(self.programs)
        return User(cluster.up("--nodes", 0, "--unicast", *arguments), self.home)

    def key_of(self, name):
        return self.home / ".local/state/vagus" / name / "node.key"

    def joined(self):
        """The process ids of `vagus join`."""
        return [pid for pid, command in our_processes(self.programs).items() if " join " in command]


@pytest.fixture
def site(programs, network, home):
    made = Site(network, home, programs)
    yield made
    for pid in made.joined():
        os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not made.joined(), "the nodes to stop")


def reports(result):
    return dict(line.split(": ", 1) for line in result.stdout.splitlines())


def test_it_adds_hosts_reports_on_each_and_removes_them(site):
    for name in "n01", "n02", LONG:
        site.add_machine(name)
    site.network.add("n03")
    user = site.up()
    label = "rack=a:1"
    said = reports(user("add", *SSH, "--slots", 1, "--label", label, "n[01-03]", LONG, status=1))
    assert said.pop("n03").startswith("failed: ssh: connect to host n03 port 22")
    assert {name: text.split(",")[0] for name, text in said.items()} == \
        dict.fromkeys(["n01", "n02", LONG], "joined")
    assert {name: (node["state"], node["slots"], node["labels"])
            for name, node in user.cluster.nodes().items()} == \
        dict.fromkeys(said, ("up", 1, [label]))
    for name in said:
        assert site.key_of(name).read_text() == user("key", name).stdout
        assert site.key_of(name).stat().st_mode & 0o777 == 0o600
        assert user.lines("run", "--nodes", name, "hostname; :", ":::", "x") == [name]
    assert reports(user("add", *SSH, "n01")) == {"n01": "is a node already"}

    job = user.submit(f"{held()}; hostname; :", ":::", "a", "b", "c")
    user.running(3)
    assert reports(user("remove", *SSH, "n[01-02]")) == {"n01": "removed", "n02": "removed"}
    wait_for(lambda: list(user.cluster.nodes()) == [LONG], "the two to be forgotten")
    assert not site.key_of("n01").exists() and len(site.joined()) == 1
    user.open()
    user("wait", job)
    assert user.lines("logs", job) == [LONG] * 3

    user("add", *SSH, "n02")
    assert user.cluster.nodes()["n02"]["state"] == "up"


def test_a_head_that_listens_everywhere_is_found_where_ssh_came_from(site):
    site.add_machine("n01")
    user = site.up("--listen", "0.0.0.0")
    user("add", *SSH, "n01")
    assert user.lines("run", "hostname; :", ":::", "x") == ["n01"]


def test_a_node_that_cannot_join_keeps_no_key(site):
    site.add_machine("n01")
    user = site.up()
    said = reports(user("add", *SSH, "--head", "head:9", "n01", status=1))
    assert said["n01"].startswith("failed: ") and "Connection refused" in said["n01"]
    assert not site.key_of("n01").exists() and not user.cluster.nodes()
    assert "no key from `vagus add`" in user("remove", *SSH, "n01", status=1).stdout


def test_a_node_that_ssh_no_longer_reaches_is_shut_out(site):
    sshd = site.add_machine("n01")
    user = site.up()
    user("add", *SSH, "n01")
    sshd.stop()
    assert user("remove", *SSH, "n01", status=1).stdout.endswith("its key is revoked instead\n")
    assert user.cluster.nodes()["n01"]["state"] == "revoked"


def test_a_name_is_never_an_option_or_a_command(site):
    user = site.up()
    for name in "-oProxyCommand=false", "n01;touch", "n[2-1":
        assert name in user("add", *SSH, "--", name, status=2).stderr
