"""The installed units on a real kernel, under systemd and cgroup v2. All tests share one boot.
Upper bounds leave room for what an emulated program's start costs."""
import json
import os
import shlex
import shutil
from contextlib import closing

import pytest

from harness.hosts import Host
from harness.paths import BUILD
from harness.vm import Guest

MIB = 1 << 20
UNITS = "ganglia-monitor gmetad vagus-dispatcher vagus-worker"
AS_USER = "cd /home/user; setpriv --reuid user --regid user --clear-groups"
WORKER_GROUP = "/sys/fs/cgroup/system.slice/vagus-worker.service"

SET_UP = """
    echo 'u user 1000 - /home/user /bin/sh' | systemd-sysusers -
    systemd-sysusers vagus-node.conf vagus-head.conf
    cp -r /usr/local/share/vagus/etc/. /etc
    install -d /etc/vagus/plugins.d
    install -d -o ganglia -g ganglia /var/lib/ganglia
    install -d -o user -g user /home/user
    ip link set lo multicast on
    ip route add 224.0.0.0/4 dev lo src 127.0.0.1
    systemctl start ganglia-monitor gmetad vagus-dispatcher
    (umask 077; vagus key --dir /var/lib/vagus/head guest >/etc/vagus/node.key)
    systemctl start vagus-worker"""


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    with closing(Host(tmp_path_factory.mktemp("vm"))) as host:
        host.run("cmake", "--install", BUILD, "--prefix", "/usr/local",
                 env={**os.environ, "DESTDIR": str(host.folder)})
        programs = host.folder / "usr/local"
        shutil.copy(BUILD / "tests/bin/known_cost", programs / "bin")

        # systemd waits this long for a process that cannot die, at each step of a stop.
        hurry = programs / "lib/systemd/system/vagus-worker.service.d/hurry.conf"
        hurry.parent.mkdir()
        hurry.write_text("[Service]\nTimeoutStopSec=6\n")

        guest = Guest(host, programs)
        guest.run(SET_UP)
        yield guest


@pytest.fixture
def guest(booted):
    yield booted
    if booted.qemu.running:
        print(booted.run("journalctl --cursor-file /run/shown -u 'g*' -u 'vagus-*'"))


def submit(guest, command, *options):
    return int(guest.run(f"{AS_USER} vagus submit {shlex.join([*options, command])} 2>/dev/null"))


def run(guest, command, *options):
    """The output of a job with one task, and the record of its attempt."""
    job = submit(guest, command, *options)
    output, listing = guest.run(f"""
        vagus wait {job} &>/dev/null || true
        vagus logs {job} 2>/dev/null
        echo ---
        vagus jobs --tasks --json {job}""").split("---\n")
    (attempt,) = json.loads(listing)["attempts"]
    return output, attempt


def measure(guest, command):
    output, attempt = run(guest, command)
    assert (attempt["state"], attempt["measured_by"]) == ("succeeded", "cgroup"), output
    return attempt


def test_a_job_runs_through_the_units(guest):
    guest.wait_until("vagus nodes --json | grep '\"direct\"'")
    assert guest.run(f"{AS_USER} vagus run -k 'echo {{}} $(id -un) $VAGUS_NODE' ::: a b") == \
        "a user guest\nb user guest\n"
    assert guest.run(f"systemctl is-active {UNITS}").split() == ["active"] * 4
    assert '"user' in guest.run("curl -fs localhost:8650/api/v1/jobs?state=all")


def test_a_task_may_lock_more_than_its_submitter(guest):
    lock = "known_cost hold=32 lock"
    assert guest.run("ulimit -l") == "8192\n"
    assert guest.run(f"{AS_USER} {lock} || echo refused").endswith("refused\n")
    output, attempt = run(guest, f"ulimit -l; {lock}")
    assert (output, attempt["state"]) == ("unlimited\n", "succeeded")


def test_cpu_time_counts_a_process_that_nobody_waits_for(guest):
    attempt = measure(guest, "(known_cost cpu=4 touch=over &); known_cost until=over")
    assert 4 <= attempt["cpu_seconds"] < 8


def test_memory_is_of_the_whole_tree_with_each_page_once(guest):
    attempt = measure(guest, "known_cost hold=40 fork=3 touch=a until=b sleep=1 | "
                             "known_cost share=40 touch=b until=a sleep=1")
    assert 75 * MIB < attempt["peak_memory"] < 100 * MIB


def test_a_tiny_task_has_not_the_figures_of_the_one_before(guest):
    assert 47 * MIB < measure(guest, "known_cost hold=50 cpu=3")["peak_memory"] < 70 * MIB
    attempt = measure(guest, "true")
    assert 0 < attempt["peak_memory"] < 5 * MIB and 0 < attempt["cpu_seconds"] < 3


def test_files_count_as_bytes_and_never_as_memory(guest):
    files = "/usr/local/bin/vagus* /usr/local/bin/gm*"
    size = sum(map(int, guest.run(f"stat -c %s {files}").split()))
    guest.run("echo 1 >/proc/sys/vm/drop_caches")
    attempt = measure(guest, f"dd bs=1M status=none if=/dev/zero of=/dev/null count=20; "
                             f"cat {files} >/dev/null; sleep 1")
    assert attempt["read_bytes"] == pytest.approx(size + 20 * MIB, abs=MIB)
    assert attempt["written_bytes"] == pytest.approx(size + 20 * MIB, abs=MIB)
    assert attempt["peak_memory"] < size / 2


def test_a_kill_at_the_limit_ends_the_whole_task(guest):
    output, attempt = run(guest, "known_cost hold=100 | cat; sleep 60; echo survived", "--mem=30M")
    assert attempt["outcome"] == "out of memory" and "survived" not in output
    assert 25 * MIB < attempt["peak_memory"] <= 30 * MIB


@pytest.mark.parametrize("restart", ["systemctl restart vagus-worker",
                                     "systemctl kill --kill-who=main -s KILL vagus-worker"],
                         ids=["by order", "after a crash"])
def test_the_worker_restarts_beside_a_task_that_cannot_die(guest, restart):
    guest.run("rm -f /home/user/pid")
    submit(guest, "echo $$ >pid; exec sleep 600", "--no-rerun")
    guest.wait_until("test -s /home/user/pid")
    stuck = guest.run("cat /home/user/pid").strip()
    old = guest.run("systemctl show --value -p MainPID vagus-worker").strip()

    # Unlike v2's, the freezer of v1 holds a process even against SIGKILL, as a hung driver does.
    guest.run(f"""
        mountpoint -q /mnt || mount -t cgroup -o freezer freezer /mnt
        mkdir /mnt/{stuck}
        echo {stuck} >/mnt/{stuck}/cgroup.procs
        echo FROZEN >/mnt/{stuck}/freezer.state""")
    guest.wait_until(f"grep FROZEN /mnt/{stuck}/freezer.state")
    guest.run(restart)
    guest.wait_until(f"grep -vx {old} {WORKER_GROUP}/daemons/cgroup.procs && "
                     f"systemctl is-active vagus-worker && test ! -e /proc/{old}")

    assert 47 * MIB < measure(guest, "known_cost hold=50")["peak_memory"] < 70 * MIB
    assert "vagus-worker.service" in guest.run(f"cat /proc/{stuck}/cgroup")
    assert "219/CGROUP" not in guest.run("journalctl -u vagus-worker")
    guest.run(f"echo THAWED >/mnt/{stuck}/freezer.state")
    guest.wait_until(f"test ! -e /proc/{stuck}")


@pytest.mark.slow
def test_the_units_stand_by_and_take_over(guest):
    """The other head is on this machine too, with an id and a port of its own."""
    guest.run("""
        systemctl stop vagus-worker vagus-dispatcher gmetad
        echo OPTIONS=--standby >>/etc/default/vagus-dispatcher
        echo 'follow_dispatcher "/var/lib/vagus/head"' >>/etc/ganglia/gmetad.conf
        echo HEAD=localhost,localhost:8654 >>/etc/default/vagus-worker
        systemd-run --unit other --service-type notify --uid vagus --setenv VAGUS_HEAD_ID=1 \
            vagus-dispatcher --standby --dir /var/lib/vagus/head --listen 127.0.0.1:8654
        systemctl start gmetad vagus-dispatcher vagus-worker""")
    assert "standing by" in guest.run("journalctl -u vagus-dispatcher")
    assert guest.run("curl -s localhost:8650 || echo away") == "away\n"
    job = submit(guest, "echo $$ >>starts; known_cost until=taken")
    guest.wait_until("test -s /home/user/starts")

    guest.run("systemctl kill -s KILL other")
    guest.wait_until("journalctl -u vagus-dispatcher | grep 'serving, with term'")
    guest.wait_until("curl -fs localhost:8650/api/v1/nodes | grep '\"up\"'")
    guest.run(f"touch /home/user/taken; vagus wait {job}")
    assert guest.run("wc -l </home/user/starts") == "1\n"
