"""The test hosts are as separate as other tests assume."""
import socket

import pytest


def test_a_machine_has_its_own_name_and_interfaces(network):
    machine = network.add("n1")
    assert machine.run("hostname").stdout == "n1\n"
    assert machine.run("ls", "/sys/class/net").stdout.split() == ["eth0", "lo"]


def test_an_unplugged_machine_hears_nothing(network):
    sender, receiver = network.add("n1"), network.add("n2")
    with sender.inside():
        out = socket.socket(type=socket.SOCK_DGRAM)
    with receiver.inside():
        ear = socket.socket(type=socket.SOCK_DGRAM)
    with out, ear:
        ear.bind(("", 7000))
        ear.settimeout(10)
        out.sendto(b"one", ("n2", 7000))
        assert ear.recv(9) == b"one"
        receiver.set_plugged(False)
        out.sendto(b"two", ("n2", 7000))
        receiver.set_plugged(True)
        out.sendto(b"three", ("n2", 7000))
        assert ear.recv(9) == b"three"


def test_nothing_can_leave_the_test_network(network):
    assert "default" not in network.add("n1").run("ip", "route").stdout


@pytest.mark.parametrize("limits", [{"cores": 0.5}, {"memory": 64 << 20}])
def test_a_command_runs_in_its_cgroup(cgroup, network, limits):
    group = cgroup(**limits)
    assert "vagus-test-" in network.add("n1").run("cat", "/proc/self/cgroup", cgroup=group).stdout
