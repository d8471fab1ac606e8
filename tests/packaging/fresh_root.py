"""The Debian packages on fresh machines. scripts/check-packages prepares and runs this."""
import json
from contextlib import ExitStack, closing

import pytest

from debian import Debian
from harness.paths import BUILD
from harness.waiting import wait_for
from manual import steps

NODE = "/packages/vagus-node_*.deb"
HEAD = f"{NODE} /packages/vagus-head_*.deb"
UNITS = "ganglia-monitor gmetad vagus-dispatcher vagus-worker"


@pytest.fixture
def boot(network):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(closing(Debian(network.add(name))))


def states(machine, question, units=UNITS):
    return machine.run(f"systemctl {question} {units}", check=False).split()


def metric(machine, host, name):
    """As the machine's gmond has it."""
    dump = "bash -c 'cat < /dev/tcp/127.0.0.1/8649'"
    code = f"{dump} | sed -n '/<HOST NAME=\"{host}\"/,/<.HOST/p' | grep 'NAME=\"{name}\"'"
    machine.wait_until(code)
    return machine.run(code).split('VAL="')[1].split('"')[0]


def test_a_new_cluster(boot):
    head, node = boot("head"), boot("node1")
    on_head, on_node = steps("A cluster under systemd")
    head.run(f"cd /packages; {on_head}")
    node.run("cat > /packages/node1.key", input=head.run("cat /packages/node1.key"))
    node.run(f"cd /packages; {on_node}")
    assert "librrd" not in node.run("dpkg-query --show")
    assert states(head, "is-active") == ["active", "active", "active", "inactive"]
    assert head.run("cd /lib/systemd/system; systemd-analyze verify --man=no "
                    "ganglia-monitor.service gmetad.service vagus-*.service 2>&1") == ""
    for machine in head, node:  # so their homes are not shared
        machine.run("useradd --create-home ada")

    def check_that_it_works():
        wait_for(lambda: [(each["state"], each["metrics"]) for each in json.loads(
            head.run("vagus nodes --json"))] == [("up", "direct")], "the node and its metrics", 90)
        code = "vagus run --workdir . -k 'echo {} $(id -un) $(hostname); touch made' ::: a b"
        assert head.run("runuser --login ada", input=code) == "a ada node1\nb ada node1\n"
        head.wait_until("curl -s localhost:8650/api/v1/jobs?state=all | grep ada")
        head.wait_until("vagus flush; test -f /var/lib/ganglia/rrds/unspecified/node1/load_one.rrd")

    check_that_it_works()
    assert float(metric(head, "node1", "disk_total")) > 0, "the unit's sandbox hides the disks"
    assert "ganglia" in head.run("ps -o user= -C gmetad")
    head.run("curl -fs 'localhost:8650/graph.php?g=load_report' | head -c 4 | grep -aq PNG")
    head.run("vagus doctor")

    for machine in head, node:
        machine.reboot()
    check_that_it_works()

    job = head.run("runuser --login ada", input="vagus submit --workdir . "
                   "'echo $$; until [ -e /srv/go ]; do sleep 0.1; done'").strip()
    head.wait_until(f"vagus logs {job} | grep .")
    head.apt(f"install --reinstall {HEAD}")
    node.apt(f"install --reinstall {NODE}")
    node.run("touch /srv/go")
    assert len(head.run(f"vagus wait {job}; vagus logs {job}").split()) == 1, "it ran again"

    head.run("echo '# mine' >> /etc/ganglia/gmetad.conf")
    head.apt("purge vagus-node vagus-head")
    assert states(head, "is-active") == ["inactive"] * 4
    left = head.run("find /etc ! -type d | grep -E 'ganglia|gmond|gmetad|vagus'")
    assert left == "/etc/ganglia/gmetad.conf\n"
    head.run("test -f /var/lib/ganglia/rrds/unspecified/node1/load_one.rrd")


def test_a_developer_builds_and_runs_the_examples(boot):
    desk = boot("desk")
    desk.apt(f"install {HEAD} /packages/vagus-dev_*.deb gcc pkgconf")
    assert "openmpi" not in desk.run("dpkg-query --show")
    desk.run("useradd --create-home ada; cp /usr/share/doc/vagus/examples/*.c ~ada")
    assert desk.run("runuser --login ada", input=steps("Building against it")[0]) == \
        "78498 primes below 1000000\n"

    desk.apt("install /packages/vagus-openmpi_*.deb libopenmpi-dev openmpi-bin")
    desk.run("systemctl start vagus-dispatcher;"
             "umask 077; vagus key --dir /var/lib/vagus/head desk > /etc/vagus/node.key;"
             "echo 'OPTIONS=--slots 2' >> /etc/default/vagus-worker; systemctl start vagus-worker")
    desk.wait_until("vagus nodes | grep ' up '")
    assert "matches the serial count" in desk.run("runuser --login ada", input="""
        cc mpi_collatz.c -o collatz $(pkg-config --cflags --libs vagus-openmpi) &&
        vagus mpirun -n 2 ./collatz""")


def test_the_services_run_from_usr_local(boot):
    head = boot("head")
    head.run("for deb in /packages/vagus-node_* /packages/vagus-head_*; do "
             "apt-get satisfy \"$(dpkg-deb --field $deb Depends | sed 's/vagus-node[^,]*,//')\"; "
             "done")
    install, rest = steps("Any prefix")[1].split("\n", 1)
    (head.machine.folder / "build").symlink_to(BUILD)
    head.machine.run("env", f"DESTDIR={head.root}", "sh", "-ec", install)
    head.run(rest)
    assert head.run("readlink /proc/$(pidof gmetad)/exe") == "/usr/local/bin/gmetad\n"
    head.wait_until("curl -s localhost:8650/metrics | grep 'load_one.*head'")


@pytest.mark.parametrize("option", ["", "--purge"])
def test_a_head_moves_from_ganglia(boot, option):
    rrd = "/var/lib/ganglia/rrds/physics/head/load_one.rrd"
    kept = "cd /etc/ganglia; sha256sum gmond.conf gmetad.conf conf.d/*; id ganglia"
    head = boot("head")
    head.apt("install ganglia-monitor gmetad ganglia-modules-linux rrdtool")
    head.run("sed -i 's/name = \"unspecified\"/name = \"physics\"/' /etc/ganglia/gmond.conf;"
             "systemctl restart ganglia-monitor gmetad")
    history = f"rrdtool fetch {rrd} AVERAGE --start -600 | grep '[0-9]e[+-]'"
    head.wait_until(history, 180)
    old_rows, before = head.run(history).splitlines(), head.run(kept)

    head.apt(f"install {option} {HEAD}")
    head.run("dpkg --purge ganglia-monitor gmetad")
    head.apt("autoremove --purge")
    assert head.run(kept) == before
    assert head.run("dpkg --audit") == ""

    head.reboot()
    assert states(head, "is-active") == ["active", "active", "inactive", "inactive"]
    assert head.run("readlink /proc/$(pidof gmetad)/exe") == "/usr/bin/gmetad\n"
    metric(head, "head", "io_reads")
    head.run("test -f /usr/lib/*/ganglia/modmulticpu.so")
    stock_end = int(head.run("date +%s"))
    head.wait_until(f"vagus flush; test $(rrdtool last {rrd}) -gt {stock_end}")
    assert set(old_rows) <= set(head.run(history).splitlines())

    head.run("cat >> /etc/ganglia/gmetad.conf", input=steps("Over Ganglia")[0])
    head.run("sed -i 's/^globals {/& default_metrics = yes/' /etc/ganglia/gmond.conf;"
             "systemctl restart gmetad ganglia-monitor vagus-dispatcher;"
             "umask 077; vagus key --dir /var/lib/vagus/head head > /etc/vagus/node.key;"
             "systemctl start vagus-worker")
    head.wait_until("curl -s localhost:8650/api/v1/nodes | grep '\"direct\"'")


def test_a_node_moves_from_ganglia_and_back(boot):
    """With no gmetad on PATH, Ganglia's purge would take the user and the folder."""
    kept = "cat /etc/ganglia/gmond.conf /var/lib/ganglia/mine; id ganglia"
    node = boot("node")
    node.apt("install ganglia-monitor")
    node.run("systemctl disable --now ganglia-monitor; echo kept > /var/lib/ganglia/mine")
    before = node.run(kept)

    node.apt(f"install {NODE}")
    node.apt("purge ganglia-monitor")
    assert node.run(kept) == before
    assert states(node, "is-enabled", "ganglia-monitor") == ["disabled"]
    node.run("systemctl enable --now ganglia-monitor")
    metric(node, "node", "cpu_num")

    node.apt("install ganglia-monitor")
    node.apt("purge vagus-node")
    assert node.run(kept) == before
    assert "3.7.2" in node.run("gmond --version")
    assert states(node, "is-active", "ganglia-monitor") == ["active"]
    assert states(node, "is-enabled", "ganglia-monitor") == ["enabled"]
