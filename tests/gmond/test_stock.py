"""Beside Ganglia's own programs."""
import re
import shlex
import socket
import threading
from pathlib import Path

import pytest

from harness.gmond import LOOPBACK, Gmond, debian_configuration
from harness.peers import PEERS, peer
from harness.waiting import wait_for

OFF_IN_DEBIAN = "cpu_intr", "cpu_sintr", "cpu_steal", "mem_sreclaimable", "mtu", "sys_clock"
CONSTANT = ("boottime", "cpu_num", "gexec", "machine_type", "mem_shared", "mem_total",
            "os_name", "os_release", "swap_total", "disk_total")


def each_second():
    text = debian_configuration() + "collection_group { collect_every = 1 time_threshold = 1\n" \
        + "".join(f'metric {{ name = "{name}" }}\n' for name in OFF_IN_DEBIAN) + "}"
    return re.sub(r"(collect_every|time_threshold) = \d+", r"\1 = 1", text) \
        .replace("setuid = yes", "setuid = no")


def test_a_mixed_cluster_in_which_each_sees_all(network, tmp_path):
    names = ["stock1", "ours1", "stock2", "ours2"]
    machines = [network.add(name) for name in names]
    gmonds = [Gmond(machine, each_second(), stock="stock" in machine.name, bare=True)
              for machine in machines]
    wanted = wait_for(lambda: len(found := set(gmonds[0].metrics("stock1"))) == 39 and found,
                      "stock's own metrics")
    for gmond in gmonds:
        wait_for(lambda: all(wanted <= set(gmond.metrics(name)) for name in names),
                 f"{gmond.host.name} to hold all of all")

    seen_by_stock, seen_by_us = gmonds[0].hosts(), gmonds[1].hosts()
    for name in wanted - {""}:
        keys = "TYPE", "UNITS", "SLOPE", "TMAX", "DMAX", "GROUP"
        keys += ("VAL",) if name in CONSTANT else ()
        assert len({str([view[host][name][key] for key in keys])
                    for view in (seen_by_stock, seen_by_us) for host in names}) == 1, name
        ours, theirs = seen_by_stock["ours1"][name], seen_by_stock["stock1"][name]
        assert len(ours["VAL"].partition(".")[2]) == len(theirs["VAL"].partition(".")[2]), name
    assert seen_by_stock["ours1"]["mtu"]["VAL"] == "1500"  # stock gives that of loopback
    assert list(seen_by_us["ours2"][""]) == list(seen_by_stock["ours2"][""])

    listed = machines[0].run(*peer("gstat"), "-i", "ours1", "-am").stdout
    assert sorted(line.split(":")[0] for line in listed.split()) == sorted(names)

    (tmp_path / "rrds").mkdir()
    (tmp_path / "gmetad.conf").write_text(
        f'data_source "c" 1 ours2\nsetuid off\nrrd_rootdir "{tmp_path}/rrds"\n'
        'RRAs "RRA:AVERAGE:0.5:1:10"\n')
    machines[0].start(*peer("gmetad"), "-d", "1", "-c", tmp_path / "gmetad.conf")
    wait_for(lambda: all((tmp_path / f"rrds/unspecified/{host}/{name}.rrd").exists()
                         for host in names for name in wanted - {""}
                         if seen_by_us[host][name]["TYPE"] != "string"), "gmetad to store all")


def test_values_agree_with_stock_on_the_same_files(network, tmp_path, write):
    """Both read the same stand-ins, mounted over the files of /proc that never hold still."""
    machine = network.add("both")
    for name in "stat", "meminfo", "loadavg", "cpuinfo":
        with open(f"/proc/{name}") as real:
            machine.run("mount", "--bind", write(name, real.read()), f"/proc/{name}")
    text = debian_configuration().replace("setuid = yes", "setuid = no")
    stock = Gmond(machine, text.replace("8649", "8700"), stock=True, bare=True, port=8700)
    ours = Gmond(machine, text, bare=True)
    theirs = wait_for(lambda: len(found := stock.metrics("both")) == 33 and found, "stock's")
    mine = wait_for(lambda: set(theirs) <= set(found := ours.metrics("both")) and found, "ours")
    for name in set(theirs) - {""}:
        if name in ("disk_free", "part_max_used"):
            assert float(mine[name]["VAL"]) == pytest.approx(float(theirs[name]["VAL"]), abs=2)
        elif not name.startswith(("bytes_", "pkts_")):
            assert mine[name]["VAL"] == theirs[name]["VAL"], name
        assert mine[name]["TITLE"] == theirs[name]["TITLE"]


def test_debians_file_runs_unchanged(real_root, network, write):
    machine = network.add("n")
    machine.run("mount", "--bind", write("passwd", "ganglia:x:4711:4711::/:/bin/false\n"),
                "/etc/passwd")
    gmond = Gmond(machine, (PEERS / "etc/ganglia/gmond.conf").read_text(), bare=True)
    wait_for(lambda: len(gmond.metrics("n")) >= 1 + 32, "its metrics")
    assert "Uid:\t4711" in Path(f"/proc/{gmond.daemon.pid}/status").read_text()


def test_every_metric_of_stock_is_offered(local, write):
    path = write("g.conf", debian_configuration())
    ours, stock = (set(re.findall(r"^\w+", local.run(*program, "-m", "-c", path).stdout, re.M))
                   for program in (["gmond"], peer("gmond")))
    assert len(stock) == 40 and stock <= ours


def timeless(attributes):
    return {key: sorted(value) if isinstance(value, list) else value
            for key, value in attributes.items() if key not in ("TN", "REPORTED")}


@pytest.mark.parametrize("words", [
    "-n plain -v 1.5 -t float",
    "--name=full --value -7 --type int8 -u 'a b' -s derivative -x 5 -d 500 -g a,b -C c -D d -T t",
    "-n text -v 'some words' -t string -s zero -S 1.2.3.4:far",
    "-H -S 1.2.3.4:far",
])
def test_gmetric_tells_a_gmond_what_stock_tells_it(local, write, words):
    path = write("g.conf", LOOPBACK)
    seen = []
    for program in ["gmetric"], peer("gmetric"):
        gmond = Gmond(local, LOOPBACK)
        local.run(*program, "-c", path, *shlex.split(words))
        hosts = wait_for(lambda: (found := gmond.hosts())
                         and ("-H" in words or len(*found.values()) == 2) and found, "it")
        seen.append({host: {name: timeless(metric) for name, metric in metrics.items()}
                     for host, metrics in hosts.items()})
        gmond.daemon.stop()
    assert seen[0] == seen[1]


def test_our_gmetric_feeds_stock(local):
    stock = Gmond(local, LOOPBACK, stock=True)
    local.run("gmetric", "-c", stock.path, "-n", "m", "-v", "7", "-t", "uint8", "-g", "g")
    assert stock.wait_for("m", "7")["GROUP"] == ["g"]


def cluster(*hosts):
    def host(name, age, load, cpus, gexec):
        values = dict(load_one=load, cpu_num=cpus, gexec=gexec, load_five=0.5, load_fifteen=112.25,
                      proc_run=2, proc_total=300, cpu_user=1.5, cpu_nice=2.5, cpu_system=3.5,
                      cpu_idle=90, cpu_wio=2.5)
        return (f'<HOST NAME="{name}" IP="10.0.0.{cpus}" TAGS="" '
                f'REPORTED="{10**9 - age}" TN="{age}">'
                + "".join(f'<METRIC NAME="{key}" VAL="{value}"/>' for key, value in values.items())
                + "</HOST>")
    return (f'<GANGLIA_XML VERSION="3"><CLUSTER NAME="c" LOCALTIME="{10**9}">'
            + "".join(host(*each) for each in hosts) + "</CLUSTER></GANGLIA_XML>").encode()


@pytest.mark.parametrize("document", [
    cluster(("a.example", 1, 3, 4, "ON"), ("b", 59, 7, 16, "ON"), ("c", 60, 0, 2, "ON"),
            ("d", 500, 0, 3, "OFF"), ("e", 0, 0.1, 1, "OFF"), ("f", 100, 0, 5, "ON")),
    cluster(),
], ids=["hosts", "none"])
def test_gstat_prints_what_stock_prints(local, document):
    calls = ["", "-a", "-a1", "-al", "-aln1", "-d", "-dl", "-dn", "-m", "-ma", "-mn", "-md", "-l"]

    def serve():
        for _ in range(2 * len(calls)):
            with server.accept()[0] as client:
                client.sendall(document)

    with socket.create_server(("127.0.0.1", 8649)) as server:
        threading.Thread(target=serve, daemon=True).start()
        for flags in calls:
            assert local.run("gstat", *flags.split()).stdout == \
                local.run(*peer("gstat"), *flags.split()).stdout, flags
