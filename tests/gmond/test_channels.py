"""Channels between real hosts, and what happens when the network is not there yet."""
import socket

import pytest

from harness.gmond import PORT, Gmond, decode, group, read_all
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

REQUEST = 136
XML = f"tcp_accept_channel {{ port = {PORT} }}\n"
UNICAST = f"udp_recv_channel {{ port = {PORT} }}\n" + XML
ONCE = group("cpu_num", every=9999, threshold=9999)
BEAT = group("heartbeat")


def multicast(address, more=""):
    return (f'udp_send_channel {{ mcast_join = "{address}" {more} }}\n'
            f'udp_recv_channel {{ mcast_join = "{address}" bind = "{address}" {more} }}\n' + XML)


def to(host, more=""):
    return f'udp_send_channel {{ host = "{host}" {more} }}\n'


def test_ipv6_multicast_and_both_families_on_one_port(network):
    one, two = network.add("one"), network.add("two")
    head = Gmond(one, multicast("ff15::4711", "mcast_if = eth0") + UNICAST.replace(XML, "")
                 + "udp_recv_channel { family = inet6 } tcp_accept_channel { family = inet6 }")
    to_group = "udp_send_channel { mcast_join = ff15::4711 mcast_if = eth0 }"
    for name, channel in ("by group", to_group), ("by v6", to(one.address6)), ("by v4", to("one")):
        Gmond(two, f'globals {{ override_hostname = "{name}" }}' + channel + ONCE, port=None)
        head.wait_for("cpu_num", host=name)
    assert b"by v6" in read_all(socket.create_connection((one.address6, PORT)))


@pytest.mark.parametrize("mute", ["no", "yes"])
def test_a_receiver_that_restarts_asks_and_gets_everything(network, mute):
    one, two = network.add("one"), network.add("two")
    Gmond(one, multicast("239.2.11.71") + ONCE + BEAT).wait_for("cpu_num", host="one")
    Gmond(two, multicast("239.2.11.71") + f"globals {{ mute = {mute} }}") \
        .wait_for("cpu_num", host="one")


@pytest.mark.slow
def test_multicast_goes_on_after_its_interface_is_made_anew(network):
    machine = network.add("n")
    make = ("link add vlan type veth peer name far\naddress add 10.78.0.1/24 dev vlan\n"
            "link set far up\nlink set vlan up\n")
    machine.run("ip", "-batch", "-", input=make)
    gmond = Gmond(machine, multicast("239.2.11.71", "mcast_if = vlan") + group("load_one"))
    gmond.wait_for("load_one", host="10.78.0.1")
    machine.run("ip", "-batch", "-", input="link delete vlan\n" + make.replace("0.1/", "0.2/"))
    gmond.wait_for("load_one", host="10.78.0.2", seconds=60)


def test_groups_on_one_port_stay_apart(network):
    one, two = network.add("one"), network.add("two")
    other = Gmond(one, "udp_recv_channel { mcast_join = 239.1.1.2 }"
                  "tcp_accept_channel { port = 1 }", port=1)
    same = Gmond(one, multicast("239.1.1.1"))
    Gmond(two, multicast("239.1.1.1") + ONCE)
    same.wait_for("cpu_num", host="two")
    assert other.hosts() == {}


@pytest.mark.slow
def test_deaf_unicast_agents_are_back_within_a_minute(local):
    head = Gmond(local, UNICAST)
    Gmond(local, "globals { deaf = yes }" + to("127.0.0.1") + ONCE, port=None)
    head.wait_for("cpu_num")
    head.daemon.stop()
    Gmond(local, UNICAST).wait_for("cpu_num", seconds=60)


def test_it_starts_without_a_name_or_a_route_and_follows_its_address(network):
    one, two = network.add("one"), network.add("two")
    head = Gmond(one, UNICAST)
    two.run("ip", "address", "flush", "dev", "eth0")
    two.run("ip", "route", "flush", "dev", "eth0")
    agent = Gmond(two, to("later") + multicast("239.2.11.71") + ONCE + group("load_one")
                  + "globals { send_metadata_interval = 1 }")
    agent.daemon.wait_for_log("cannot send to later")
    agent.daemon.wait_for_log("cannot join the multicast group")

    with network.hosts_file.open("a") as hosts:
        hosts.write(f"{one.address} later\n10.77.0.99 moved\n")
    for address, name in (two.address, "two"), ("10.77.0.99", "moved"):
        two.run("ip", "-batch", "-", input=f"address flush dev eth0\naddress add {address}/24 dev "
                                           "eth0\nroute replace 224.0.0.0/4 dev eth0\n")
        head.wait_for("cpu_num", host=name)
        agent.wait_for("cpu_num", host=name)
    assert agent.daemon.log.count("cannot send to later") <= 2


def test_bind_chooses_the_source_address(local):
    head = Gmond(local, UNICAST)
    Gmond(local, to("127.0.0.1", "bind = 127.0.0.7") + ONCE, port=None)
    wait_for(lambda: [host[""]["IP"] for host in head.hosts().values()] == ["127.0.0.7"], "it")


def test_acls_keep_out_senders_and_readers(local):
    acl = "acl { default = deny access { ip = 127.0.0.1 mask = 32 action = allow } }"
    gmond = Gmond(local, f"udp_recv_channel {{ {acl} }} tcp_accept_channel {{ {acl} }}"
                  + to("127.0.0.1") + group("gmond_dropped_denied"))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger:
        stranger.bind(("127.0.0.2", 0))
        stranger.sendto(Spoof("1.1.1.1", "x").describe(Metric("m")), ("127.0.0.1", PORT))
    gmond.wait_for("gmond_dropped_denied", "1")
    assert list(gmond.hosts()) == ["localhost"]
    assert read_all(socket.create_connection(("127.0.0.1", PORT), 30, ("127.0.0.2", 0))) == b""


@pytest.mark.parametrize("stock", [False, True], ids=["ours", "stock"])
def test_a_mute_gmond_needs_no_modules_and_only_asks_for_metadata(local, ear, stock):
    gmond = Gmond(local, "globals { mute = yes }" + ear.channel + UNICAST
                  + group("heartbeat", every=1, threshold=1), stock=stock)
    host = Spoof("1.1.1.1", "x")
    send(PORT, host.value("undescribed", 1), host.describe(Metric("m")), host.value("m", 1))
    gmond.wait_for("m", host="x")
    request = decode(ear.socket.recv(1500))
    assert (request.kind, request.host) == (REQUEST, "1.1.1.1:x")
    ear.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        ear.socket.recv(1)


def test_a_deaf_gmond_opens_no_port(local, ear):
    Gmond(local, "globals { deaf = yes }" + ear.channel + UNICAST + BEAT, port=None)
    ear.until("heartbeat")
    assert str(PORT) not in local.run("ss", "-Hltun").stdout
