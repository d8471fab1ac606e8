"""sFlow's counters, beside Ganglia's gmond."""
import ipaddress
import random
import struct
import time

import pytest

from harness.gmetad import Gmetad
from harness.gmond import LOOPBACK, Gmond, udp_socket_state
from harness.spoof import Spoof, send, xdr
from harness.waiting import wait_for

PORT, STOCK_PORT = 6343, 7343
HOSTS_ONLY = " ".join(f"accept_{kind}_metrics = no" for kind in ("vm", "http", "memcache", "jvm"))
SEVERAL = " ".join(f"multiple_{kind}_instances = yes" for kind in ("http", "memcache", "jvm"))
CPU, NETWORK, VM_CPU, JVM = 2003, 2006, 2101, 2106
LAYOUTS = {CPU: "3f17I", 2004: "7Q4I", 2005: "QQIIQIIQI", NETWORK: "Q3IQ3I", 2100: "IIQQI",
           5703 << 12 | 1: "4IQQ4I", VM_CPU: "3I", 2102: "QQ", 2103: "3QIQIQI", 2104: "Q3IQ3I",
           2200: "22IQQ5IQ3I", 2204: "27I4Q", 2201: "15I", 2206: "5I", JVM: "8Q11I", 9999: "2I"}
# By the index of each source: its name, and its records.
SOURCES = {1: ("web1", [CPU, 2004, 2005, NETWORK, 2100, 5703 << 12 | 1, 9999]),
           100: ("guest", [VM_CPU, 2102, 2103, 2104]), 8080: ("tomcat", [JVM, VM_CPU, 2102]),
           80: (None, [2201, 2206]), 11211: (None, [2204]), 11212: (None, [2200])}


def record(tag, *numbers, layout=None):
    return xdr(tag, struct.pack(">" + (layout or LAYOUTS[tag]), *numbers))


def identity(name, release="6.1.0"):
    return xdr(2000, xdr(name) + bytes(range(16)) + xdr(3, 2, release))


def sample(sequence, index, *records, expanded=False):
    source = xdr(2, index) if expanded else xdr(2 << 24 | index)
    return xdr(4 if expanded else 2, xdr(sequence) + source + xdr(len(records)) + b"".join(records))


def datagram(sequence, seconds, *samples, agent="10.0.0.1"):
    address = ipaddress.ip_address(agent)
    return xdr(5, 1 if address.version == 4 else 2) + address.packed \
        + xdr(0, sequence, 1000 * seconds, len(samples)) + b"".join(samples)


def all_sources(sequence, texts=True):
    """Each field has a value and a pace of its own, so that none can pass for another."""
    def filled(tag):
        draw = random.Random(tag)
        count = len(struct.unpack(">" + LAYOUTS[tag], bytes(struct.calcsize(">" + LAYOUTS[tag]))))
        numbers = [draw.randrange(9999) + sequence * draw.randrange(1000, 9999)
                   for _ in range(count)]
        return record(tag, *([1] + numbers[1:] if tag == VM_CPU and texts else numbers))

    def named(name):
        if texts:
            return [identity(name)] if name else []
        return [identity(name, release="")] if name in ("guest", "tomcat") else []

    packets = xdr(1, bytes(40))
    return [datagram(sequence, sequence, packets,
                     sample(sequence, index, *named(name), *map(filled, tags),
                            expanded=index == 100))
            for index, (name, tags) in SOURCES.items()]


def collector(port, switches=""):
    return f"udp_recv_channel {{ port = {port} }} sflow {{ udp_port = {port} {switches} }}"


@pytest.mark.parametrize("switches, count", [(HOSTS_ONLY, 63), ("", 161), (SEVERAL, 189)],
                         ids=["hosts", "usual", "several"])
def test_the_metrics_are_those_of_stock(local, start, switches, count):
    """Stock crashes as it serves a text from sFlow, so it is given none, and learns the host's name
    from gmetric."""
    stock = Gmond(local, LOOPBACK.replace("8649", "8700") + collector(STOCK_PORT, switches),
                  stock=True, port=8700)
    ours = start(collector(PORT, switches))
    send(8700, *Spoof("10.0.0.1", "web1").heartbeat(20))
    wait_for(lambda: "web1" in stock.hosts(), "stock to know the host")
    for sequence in 2, 3:
        # Once the last, which is empty, has been read, the others have been dealt with.
        for port in STOCK_PORT, PORT:
            send(port, *all_sources(sequence, texts=port == PORT), datagram(sequence, sequence))
            wait_for(lambda: udp_socket_state(port).queued == 0, "all to be taken")
        heard = time.monotonic()
        wait_for(lambda: time.monotonic() > heard + 0.01, "stock's clock to move on")

    mine, theirs = ours.metrics("web1"), stock.metrics("web1")
    texts = {name: mine.pop(name)["VAL"] for name in set(mine) - set(theirs)}
    assert {name.rpartition(".")[2]: text for name, text in texts.items()} == {
        "os_name": "Linux", "os_release": "6.1.0", "machine_type": "x86_64",
        "uuid": "00010203-0405-0607-0809-0a0b0c0d0e0f",
        **({} if switches == HOSTS_ONLY else {"vcpu_state": "Running", "jvm_release": "6.1.0"})}
    assert mine.pop("")["IP"] == theirs.pop("")["IP"]
    assert set(mine) == set(theirs) and len(mine) == count

    # Stock divides by the time between arrivals, so its rates differ by one factor for each source.
    factors = [1] + [float(theirs[name]["VAL"]) / float(mine[name]["VAL"]) for name in mine
                     if name.endswith(("pkts_in", "meth_get", "mc_evictions", "jvm_gc_count"))]
    for name, metric in mine.items():
        for key in "TYPE", "UNITS", "SLOPE", "TMAX", "DMAX", "GROUP":
            assert metric[key] == theirs[name][key], name
        decimals = len(metric["VAL"].partition(".")[2])
        assert decimals == len(theirs[name]["VAL"].partition(".")[2]), name
        value = float(metric["VAL"]) * (10 if name.endswith(("gc_cpu", "comp_cpu")) else 1)
        expected = pytest.approx(float(theirs[name]["VAL"]), rel=0.002, abs=10**-decimals)
        assert any(value * factor == expected for factor in factors), name


def test_rates_hold_across_wraps_losses_and_restarts(start):
    gmond = start(collector(PORT))

    def report(sequence, seconds, octets, packets):
        """Returns the two rates that stand after it."""
        cpu = [-1, 0, 0, sequence, 2**32 - 1, 4, 0, 0, 300 * sequence, 0, 0, 100 * sequence,
               1000 - sequence, 0, 0, 0, 0]
        sent = datagram(sequence, seconds, sample(
            sequence, 1, identity("h"), record(CPU, *cpu, layout="3f14I"),
            record(NETWORK, octets, packets, 0, 0, 0, 0, 0, 0)), agent="fd00::9")
        send(PORT, sent, sent)
        gmond.wait_for("proc_run", str(sequence), host="h")
        return [gmond.metrics("h").get(name, {}).get("VAL") for name in ("bytes_in", "pkts_in")]

    assert report(5, 100, 2**60, 2**32 - 10) == [None, None]
    assert report(6, 120, 2**60 + 2000, 30) == ["100.00", "2.00"]
    assert report(9, 180, 2**60 + 14000, 210) == ["200.00", "3.00"]
    assert report(10, 200, 7, 290) == ["200.00", "4.00"]
    assert report(1, 2, 10**9, 10**6) == report(30, 600, 10**10, 10**7) == ["200.00", "4.00"]
    metrics = gmond.metrics("h")
    assert [metrics[name]["VAL"] for name in ("cpu_user", "cpu_idle", "cpu_wio")] == \
        ["75.00", "25.00", "0.00"]
    assert metrics[""]["IP"] == "fd00::9"
    assert not {"load_one", "proc_total", "cpu_steal"} & set(metrics)


def test_what_is_cut_nameless_or_too_much_is_dropped(start):
    gmond = start(collector(PORT) + "globals { max_hosts = 1 }")
    host, guest = all_sources(2)[:2]
    send(PORT, guest, host[:-4])
    gmond.daemon.wait_for_log("not a whole sFlow datagram")
    assert gmond.hosts() == {}
    send(PORT, host, guest, host.replace(b"web1", b"web2").replace(b"\n\0\0\1", b"\n\0\0\2", 1))
    gmond.daemon.wait_for_log("dropped sFlow counters from 127.0.0.1: the cap")
    state = gmond.wait_for("guest.vcpu_state", "Running", host="web1")
    assert (state["FAMILY"], state["LABEL_vm"]) == (["vcpu_state"], ["guest"])


def test_gmetad_hears_it_directly(local, tmp_path):
    gmetad = Gmetad(local, tmp_path, 'listen "c" 1 127.0.0.1:8649',
                    f'listen "c" 1 127.0.0.1:{PORT}',
                    "sflow_accept_vm_metrics off", "sflow_multiple_http_instances on")
    send(PORT, *all_sources(2), *all_sources(3))
    wait_for(lambda: "80.http_meth_get" in gmetad.sums("c"), "the web server's rates")
    gmetad.flush()
    stored = {path.stem for path in (gmetad.rrds / "c/web1").iterdir()}
    assert {"cpu_user", "bytes_in"} < stored and "guest.vcpu_util" not in stored
