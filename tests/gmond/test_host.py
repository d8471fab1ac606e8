"""What gmond measures: on a fixture tree, on real mounts, and under real load."""
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness.gmond import LOOPBACK, Gmond, group
from harness.paths import BUILD
from harness.waiting import wait_for

TREE = Path(__file__).with_name("fixtures") / "host"
EXPECTED = dict(
    boottime="1700000000", bytes_in="0.00", bytes_out="0.00", pkts_in="0.00", pkts_out="0.00",
    cpu_aidle="70.0", cpu_idle="70.0", cpu_user="20.0", cpu_nice="1.0", cpu_system="6.5",
    cpu_wio="1.5", cpu_intr="0.2", cpu_sintr="0.3", cpu_steal="1.0", cpu_guest="0.4",
    cpu_gnice="0.1", cpu_num="2", cpu_speed="2445", load_one="1.25", load_five="0.50",
    load_fifteen="12.05", proc_run="3", proc_total="321", mem_total="16000000", mem_free="9000000",
    mem_available="12000000", mem_buffers="30000", mem_cached="2500000", mem_shared="0",
    mem_shmem="70000", mem_sreclaimable="500000", swap_total="4000000", swap_free="3900000",
    mtu="9000")
DISK = "disk_total", "disk_free", "part_max_used"
# Not under timeout(1), which leaves its child behind if it is stopped just as it forks.
SPIN = "ulimit -t 30; while :; do :; done"
MEGABYTE = 1000 * 1024  # whole pages, and 0.001 GB when rounded


def test_every_value_of_a_fixture_tree(start):
    gmond = start(f'globals {{ proc_root = "{TREE}/proc" sys_root = "{TREE}/sys" }}'
                  + group(*EXPECTED))
    wait_for(lambda: set(EXPECTED) <= set(gmond.metrics()), "all of them")
    assert {name: metric["VAL"] for name, metric in gmond.metrics().items() if name} == EXPECTED
    assert gmond.daemon.log == ""


@pytest.fixture
def disks(start, tmp_path, write):
    """Starts a gmond on mounts given as (point, megabytes, device number, type, source)."""
    points = []

    def mount_and_start(*mounts):
        lines = ""
        for point, megabytes, device, kind, source in mounts:
            folder = tmp_path / "root" / point.lstrip("/")
            if megabytes:
                folder.mkdir(parents=True)
                subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes * MEGABYTE}",
                                "none", folder], check=True)
                points.append(folder)
            escaped = point.replace(" ", "\\040")
            lines += f"1 0 0:{device} / {escaped} rw shared:1 - {kind} {source} rw\n"
        write("proc/self/mountinfo", lines)
        return start(f'globals {{ proc_root = "{tmp_path}/proc" mount_root = "{tmp_path}/root" }}'
                     + group(*DISK, "heartbeat"))

    yield mount_and_start
    for point in reversed(points):
        subprocess.run(["umount", "--lazy", point], check=True)


@pytest.mark.parametrize("total, mounts", [
    ("0.010", [("/", 10, 1, "overlay", "overlay"), ("/dev", 5, 2, "tmpfs", "tmpfs")]),
    ("0.010", [("/", 10, 1, "overlay", "overlay"), ("/etc", 10, 2, "ext4", "/dev/sda")]),
    ("0.015", [("/", 10, 1, "zfs", "tank/root"), ("/home", 10, 2, "zfs", "tank/home"),
               ("/b", 5, 3, "zfs", "backup")]),
    ("0.013", [("/", 10, 1, "ext4", "/dev/sda"), ("/bound", 10, 1, "ext4", "/dev/sda"),
               ("/my data", 3, 2, "btrfs", "/dev/sdb"), ("/sub", 3, 3, "btrfs", "/dev/sdb"),
               ("/nfs", 7, 4, "nfs4", "server:/x")]),
], ids=["overlay", "overlay and its disk", "zfs", "binds and subvolumes"])
def test_each_local_pool_counts_once(disks, total, mounts):
    assert disks(*mounts).wait_for("disk_total")["VAL"] == total


def test_the_fullest_file_system_shows(disks, tmp_path):
    gmond = disks(("/", 10, 1, "ext4", "/dev/sda"), ("/small", 4, 2, "xfs", "/dev/sdb"))
    (tmp_path / "root/small/file").write_bytes(bytes(3 * MEGABYTE))
    gmond.wait_for("part_max_used", "75.0")
    gmond.wait_for("disk_free", "0.011")


def test_a_change_of_mounts_is_noticed(real_root, network, monkeypatch):
    """The host has mounts of its own, and those that are read-only do not count."""
    monkeypatch.setenv("TMPDIR", "/dev/shm")  # ThreadSanitizer keeps a file there open to write
    machine = network.add("n")
    gmond = Gmond(machine, LOOPBACK + group(*DISK))
    assert float(gmond.wait_for("disk_total")["VAL"]) > 0
    machine.run("sh", "-c", "for point in $(findmnt -rno TARGET); do "
                "mount -o remount,bind,ro $point; done; true")
    gmond.wait_for("disk_total", "0.000")


def test_a_long_line_hides_no_later_mount(real_root, local, start, tmp_path):
    """The kernel ends a read before a line that would not fit its page, as a container's may."""
    root, deep = tmp_path / "root", "/".join(["x" * 200] * 20)
    with TemporaryDirectory(dir=BUILD) as on_disk:
        holder = local.start("unshare", "--mount", "sh", "-ec", f"""
            mkdir {root}; mount -t tmpfs none {root}; cd {root}; mkdir -p {deep} disk
            mount --no-canonicalize -t tmpfs {"y" * 200} {deep}; mount --bind "$0" disk
            exec perl -e 'chroot "."; syswrite STDOUT, "ready"; sleep 60'""", on_disk)
        holder.wait_for_log("ready")
        (tmp_path / "proc").mkdir()
        (tmp_path / "proc/self").symlink_to(f"/proc/{holder.pid}")
        gmond = start(f'globals {{ proc_root = "{tmp_path}/proc" '
                      f'mount_root = "/proc/{holder.pid}/root" }}' + group(*DISK, "heartbeat"))
        assert float(gmond.wait_for("disk_total")["VAL"]) > 0


@pytest.fixture
def beside_a_dead_mount(real_root, disks, tmp_path, monkeypatch):
    # The search for leaks first stops every thread, and would wait for ever on the one in statvfs.
    monkeypatch.setenv("ASAN_OPTIONS", os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0")
    dead = tmp_path / "root/dead"
    dead.mkdir(parents=True)
    with open("/dev/fuse", "r+b", buffering=0) as never_served:
        descriptor = never_served.fileno()
        subprocess.run(["mount", "-i", "-t", "fuse", "-o",
                        f"fd={descriptor},rootmode=40000,user_id=0,group_id=0", "none", dead],
                       pass_fds=[descriptor], check=True)
        yield disks(("/dead", 0, 1, "fuseblk", "/dev/sdb"), ("/live", 10, 2, "ext4", "/dev/sda"))
    subprocess.run(["umount", "--lazy", dead], check=True)


def test_a_mount_that_never_answers_is_left_out(beside_a_dead_mount):
    beside_a_dead_mount.wait_for("disk_total", "0.010")
    assert "dead does not answer" in beside_a_dead_mount.daemon.log
    assert beside_a_dead_mount.daemon.stop() == 0


def test_a_mount_that_has_only_just_died_does_not_hold_up_the_exit(beside_a_dead_mount):
    wait_for(beside_a_dead_mount.metrics, "the first round")
    assert beside_a_dead_mount.daemon.stop() == 0


def test_load_in_a_cgroup_is_foreign_unless_a_worker_started_it(cgroup, local, start, tmp_path):
    node = cgroup(cores=0.2, memory=256 << 20)
    gmond = start('globals { node_scope = "cgroup" sys_root = "/sys" }' + group(
        "node_cores", "node_mem_total", "node_foreign_runnable", "mem_total", every=0.3),
        cgroup=node)
    gmond.wait_for("node_cores", "0.20")
    gmond.wait_for("node_mem_total", "262144")
    assert float(gmond.wait_for("mem_total")["VAL"]) > 262144

    spin = f"sh -c '{SPIN}'"
    os.symlink("/bin/sh", tmp_path / "vagus-worker")
    local.start(tmp_path / "vagus-worker", "-c",
                f"trap 'kill $a $b' TERM; {spin} & a=$!; {spin} & b=$!; echo up; wait",
                cgroup=node).wait_for_log("up")
    hog = local.start("sh", "-c", f"echo up; {SPIN}", cgroup=node)
    hog.wait_for_log("up")
    gmond.wait_for("node_foreign_runnable", "1")
    hog.stop()
    gmond.wait_for("node_foreign_runnable", "0")


def test_an_old_process_that_wakes_is_load_though_nothing_has_started(cgroup, local, ear):
    node = cgroup(cores=0.2)
    hog = local.start("sh", "-c", f"echo up; read -r _; {SPIN}", cgroup=node, stdin=subprocess.PIPE)
    hog.wait_for_log("up")
    Gmond(local, 'globals { node_scope = "cgroup" sys_root = "/sys" }' + ear.channel
          + "plugin { name = sensors enabled = no }" + group("node_foreign_runnable"),
          port=None, cgroup=node)
    assert ear.until("node_foreign_runnable", 5)[-1].value == 0
    for act, load in (hog.process.stdin.close, 1), (hog.stop, 0):
        act()
        wait_for(lambda: ear.until("node_foreign_runnable")[-1].value == load, f"a load of {load}")
