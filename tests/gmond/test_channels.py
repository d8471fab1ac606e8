"""Channels between real hosts, and what happens when the network is not there yet."""
import signal
import socket
import struct

import pytest

from harness.devices import Server
from harness.gmond import PORT, Gmond, decode, group, read_all
from harness.spoof import Metric, Spoof, send
from harness.waiting import wait_for

REQUEST = 136
IP_RECVTTL = 12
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


@pytest.mark.parametrize("mtu", [1500, 128])
def test_stock_gets_each_metric_of_many_devices_from_its_first_datagrams(network, tmp_path, mtu):
    """They leave in bundles, to the group and to the sender itself. At the small MTU their metadata
    needs fragments, so the kernel refuses that."""
    one, two, server = network.add("one"), network.add("two"), Server(tmp_path)
    server.set_cores(1)
    for number in range(20):
        server.add_memory_controller(number ** 4, corrected=number)
    two.run("ip", "link", "set", "eth0", "mtu", str(mtu))
    channels = multicast("239.2.11.71", f"port = {PORT}")
    stock = Gmond(one, channels + 'cluster { name = "c" }', stock=True)
    ours = Gmond(two, server.settings + channels
                 + group("ecc_corrected", every=9999, threshold=9999))
    for receiver in stock, ours:
        for number in range(20):
            receiver.wait_for(f"ecc_corrected_{number ** 4}", str(number), host="two")
    assert ours.daemon.log == ""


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


def test_bind_hostname_sends_from_the_address_of_the_hosts_name(network):
    one, two = network.add("one"), network.add("two")
    two.run("ip", "-batch", "-", input="address flush dev eth0\naddress add 10.77.0.50/24 dev eth0"
                                       f"\naddress add {two.address}/24 dev eth0\n")
    head = Gmond(one, UNICAST)
    for setting, name in ("no", "10.77.0.50"), ("yes", "two"):
        Gmond(two, to("one", f"bind_hostname = {setting}") + ONCE, port=None)
        head.wait_for("cpu_num", host=name)


@pytest.mark.parametrize("setting, hops", [("", 1), ("ttl = 5", 5)])
def test_multicast_leaves_with_its_ttl(network, setting, hops):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as member:
        member.bind(("239.1.1.1", PORT))
        member.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP,
                          socket.inet_aton("239.1.1.1") + socket.inet_aton(network.address))
        member.setsockopt(socket.IPPROTO_IP, IP_RECVTTL, 1)
        member.settimeout(60)
        Gmond(network.add("n"), f"udp_send_channel {{ mcast_join = 239.1.1.1 {setting} }}" + BEAT,
              port=None)
        assert member.recvmsg(1500, 64)[1] == \
            [(socket.IPPROTO_IP, socket.IP_TTL, struct.pack("i", hops))]


def test_a_silent_resolver_holds_up_no_other_host_no_reload_and_no_exit(network, write):
    one = network.add("one")
    one.run("mount", "--bind", write("resolv.conf", "nameserver 127.0.0.1\noptions timeout:30\n"),
            "/etc/resolv.conf")
    with one.inside():
        resolver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    with resolver:
        resolver.bind(("127.0.0.1", 53))
        resolver.settimeout(60)
        head = Gmond(one, UNICAST + to("unanswered.example") + to("127.0.0.1") + ONCE)
        Gmond(one, to("127.0.0.1", "bind = 127.0.0.9") + ONCE, port=None)
        questions = b""
        while b"unanswered" not in questions or b"in-addr" not in questions:
            questions += resolver.recv(512)
        head.wait_for("cpu_num")
        head.wait_for("cpu_num", host="127.0.0.9", seconds=25)

        head.write(UNICAST + to("127.0.0.1") + group("load_one"))
        head.daemon.send(signal.SIGHUP)
        head.daemon.wait_for_log("reloaded")
        head.wait_for("load_one")
        assert head.daemon.stop() == 0


@pytest.mark.slow
def test_a_destination_that_moves_is_followed_and_told_everything(network):
    old, new, agent = (network.add(name) for name in ("old", "new", "agent"))
    heads = [Gmond(machine, UNICAST) for machine in (old, new)]
    others = network.hosts_file.read_text()
    network.hosts_file.write_text(f"{others}{old.address} head\n")
    Gmond(agent, "globals { send_metadata_interval = 9999 }" + to("head") + ONCE, port=None)
    heads[0].wait_for("cpu_num", host="agent")
    network.hosts_file.write_text(f"{others}{new.address} head\n")
    heads[1].wait_for("cpu_num", host="agent", seconds=90)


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
