"""A metric for each device: which there are, what they are called, and what a sick one costs."""
import os
import re
import signal

import pytest

from harness.devices import Server
from harness.gmetad import Gmetad
from harness.gmond import LOOPBACK, Gmond, group
from harness.gpus import GIB, Amd, Nvidia, amd_metrics_table, put
from harness.paths import SANITIZED, SOURCE
from harness.waiting import wait_for

PAGE = (SOURCE / "docs/devices.md").read_text()
GPU_FAMILIES = re.findall(r"\bgpu_(?!devices|metrics)\w+", PAGE.split("## GPUs")[0])


@pytest.fixture
def server(tmp_path):
    return Server(tmp_path)


def module(name, **parameters):
    return f"modules {{ module {{ name = {name} " + "".join(
        f'param {key} {{ value = "{value}" }} ' for key, value in parameters.items()) + "} }\n"


def members(gmond, family, label):
    return {metric[f"LABEL_{label}"][0]: metric["VAL"] for metric in gmond.metrics().values()
            if metric.get("FAMILY") == [family]}


def wait_for_members(gmond, family, label, wanted):
    wait_for(lambda: set(members(gmond, family, label)) == set(wanted), f"{family} of {wanted}")


def next_round(ear):
    """The latest values of a few rounds that begin after this call."""
    ear.skip_backlog()
    ear.until("heartbeat", 3)
    return {each.name: each.value for each in ear.until("heartbeat", 3) if each.value is not None}


def test_the_default_groups_have_every_kind_and_stock_ganglia_stores_them(local, server, tmp_path):
    server.set_disks(["nvme0n1"], ["nvme0n1p1", "loop0", "dm-0"])
    server.set_interfaces(["ens1"], ["lo", "veth12ab", "docker0"])
    server.set_nfs_mounts("/data", "/var/lib/kubelet/pods/1/volume")
    server.set_cores(2)
    server.add_infiniband("mlx5_0")
    server.add_lustre("scratch")
    server.add_package(0)
    server.add_memory_controller(0, corrected=3)
    server.rewrite("self/mountinfo", f"1 0 8:1 / {tmp_path} rw - ext4 /dev/sda1 rw\n")
    Amd(server.sys, 1)
    stock = Gmond(local, LOOPBACK + 'cluster { name = "c" }', stock=True)
    groups = "".join(local.run("gmond", "-t").stdout.partition("\ncollection_group")[1:])
    quick = re.sub(r"(collect_every|time_threshold) = \d+", r"\1 = 0.2", groups)
    Gmond(local, server.settings + "udp_send_channel { host = 127.0.0.1 }" + quick, port=None)

    families = set(re.findall(r"\b(?:disk|fs|net|ib|nfs|lustre|rapl|ecc|gpu)_\w+",
                              "".join(re.findall(r"^\| [a-z].*", PAGE, re.M))))
    wanted = families - {"rapl_core_power", "rapl_platform_power"}
    assert len(wanted) > 50

    def labelled():
        found = {name: metric for name, metric in stock.metrics().items() if "FAMILY" in metric}
        return {metric["FAMILY"][0] for metric in found.values()} == wanted and found

    found = wait_for(labelled, "every family of the manual")
    assert len(found) == len(wanted)
    assert found["ecc_corrected_0"]["VAL"] == "3"
    assert [found["ib_speed_mlx5_0_1"][key] for key in ("LABEL_device", "LABEL_port", "VAL")] == \
        [["mlx5_0"], ["1"], "25000000000"]
    assert {"disk_busy_nvme0n1", "net_rx_errors_ens1", "nfs_queue_data", "gpu_temp_0",
            "lustre_opens_scratch", "rapl_dram_power_0"} <= set(found)

    gmetad = Gmetad(local, tmp_path / "gmetad", 'data_source "c" 1 127.0.0.1', stock=True)
    wait_for(lambda: set(found) <= {path.stem for path in gmetad.rrds.glob("c/localhost/*.rrd")},
             "stock gmetad to store them")


def test_devices_come_and_go(start, server, ear):
    server.set_cores(1)
    gmond = start(server.settings + ear.channel + group("heartbeat", "disk_busy", "ecc_corrected"))
    gmond.wait_for("")
    server.set_disks(["sda"], [])
    server.add_memory_controller(1, corrected=2)
    assert gmond.wait_for("disk_busy_sda", "0.0")["DMAX"] == "3600"
    gmond.wait_for("ecc_corrected_1", "2")
    server.set_disks(["sdb"], [])
    wanted = {"heartbeat", "disk_busy_sdb", "ecc_corrected_1"}
    wait_for(lambda: set(next_round(ear)) == wanted, "just those")
    assert gmond.daemon.log == ""


def test_the_example_chooses_devices(start, server):
    server.set_disks(["sda", "sdb", "nvme0n1"], ["md0", "md1", "sda1", "loop0"])
    [example] = re.findall(r"```conf\n(.*?)```", PAGE.split("## Cores")[0], re.S)
    gmond = start(server.settings + example + group("disk_reads"))
    wait_for_members(gmond, "disk_reads", "device", ["nvme0n1", "md0", "md1"])


def test_a_group_may_name_a_family_one_member_or_a_pattern(start, server, ear):
    server.set_disks(["sdaa", "sda"], [])
    server.set_interfaces(["ens1"], [])
    server.add_memory_controller(0)
    Amd(server.sys, 1)
    start(server.settings + ear.channel + group("heartbeat", "disk_busy_sda", "gpu_power")
          + module("net_devices") + "collection_group { collect_every = 0.1 time_threshold = 0.1 "
          'metric { name_match = "^(ecc|net)_.*(corrected|rx_bytes)" } }')
    wanted = {"heartbeat", "disk_busy_sda", "gpu_power_0", "net_rx_bytes_ens1"}
    wait_for(lambda: set(next_round(ear)) == wanted, "just those")


def test_too_many_devices_are_cut_off(start, server):
    server.set_interfaces([], [f"veth{number}" for number in range(300)])
    gmond = start(server.settings + module("net_devices", include="*")
                  + group("net_rx_bytes", threshold=0.5))
    wait_for_members(gmond, "net_rx_bytes", "device", [f"veth{number}" for number in range(256)])
    assert "net_devices leaves out veth256, as it has 256 others" in gmond.daemon.log


def test_a_plugin_keeps_a_name_that_a_device_would_have(start, server, ear, write):
    Amd(server.sys, 2)
    gmond = start(server.settings + ear.channel + group("heartbeat", "gpu_temp"))
    gmond.wait_for("gpu_temp_0", "38.0")
    write(gmond.plugins / "own", "#!/bin/sh\necho gpu_temp 5; echo gpu_temp_0 7\n", 0o755)
    gmond.wait_for("gpu_temp", "5")
    gmond.wait_for("gpu_temp_0", "7")
    ear.skip_backlog()
    assert 38 not in [each.value for each in ear.until("gpu_temp_1", 3) if each.name[-1] == "0"]


def test_root_only_files_outlast_the_change_of_user_and_a_reload(real_root, local, server, ear):
    server.add_package(0)
    server.add_lustre("scratch")
    (server.sys / "class/powercap/intel-rapl:0/energy_uj").chmod(0o400)
    server.set_nfs_mounts("/data")
    (server.proc / "self/mountstats").chmod(0o400)
    (server.sys / "kernel/debug").chmod(0o700)
    server.sys.parent.chmod(0o755)
    gmond = Gmond(local, server.settings + ear.channel + "globals { setuid = yes user = nobody }"
                  + group("heartbeat", "rapl_package_power", "lustre_opens", "nfs_queue"),
                  port=None)
    ear.until("rapl_package_power_0")
    gmond.daemon.send(signal.SIGHUP)
    gmond.daemon.wait_for_log("reloaded")
    wanted = {"heartbeat", "rapl_package_power_0", "lustre_opens_scratch", "nfs_queue_data"}
    wait_for(lambda: set(next_round(ear)) == wanted, "all of them")


# ---- File systems ----

def test_space_and_inodes_of_a_mount_that_comes_later(start, mount, tmp_path):
    gmond = start(module("fs_devices", include=f"{tmp_path}/*") + group(
        "fs_size_bytes", "fs_free_bytes", "fs_used", "fs_inodes_free", "fs_inodes_used"))
    point = mount("R&D data", "-t", "tmpfs", "-o", "size=4m,nr_inodes=10")
    (point / "file").write_bytes(bytes(3 << 20))
    wanted = dict(fs_size_bytes=4 << 20, fs_free_bytes=1 << 20, fs_used=75.0, fs_inodes_free=8,
                  fs_inodes_used=20.0)
    for family, value in wanted.items():
        wait_for(lambda: members(gmond, family, "mount").get(f"{tmp_path}/R_D data") == str(value),
                 f"{family} to be {value}")


def test_each_local_file_system_counts_once(start, server, tmp_path):
    mounts = [("0:1", "/", "rootfs", "rootfs"), ("8:1", "/", "ext4", "/dev/sda1"),
              ("8:1", "/bound", "ext4", "/dev/sda1"), ("0:2", "/tmp", "tmpfs", "tmpfs"),
              ("0:3", "/run/user/7", "tmpfs", "tmpfs"), ("0:4", "/nfs", "nfs4", "server:/x"),
              ("0:5", "/data", "autofs", "systemd-1"), ("8:2", "/data", "xfs", "/dev/sdb"),
              ("8:3", "/var/lib/kubelet/pods/1", "ext4", "/dev/sdc")]
    server.rewrite("self/mountinfo", "".join(f"1 0 {device} / {point} rw - {kind} {source} rw\n"
                                             for device, point, kind, source in mounts))
    gmond = start(server.settings + f'globals {{ mount_root = "{tmp_path}" }}' + group("fs_hung"))
    wait_for_members(gmond, "fs_hung", "mount", ["/", "/tmp", "/data"])


def test_a_hung_mount_costs_only_itself(start, mount, hung_mount, tmp_path):
    with hung_mount("dead") as dead:
        live = mount("live", "-t", "tmpfs")
        gmond = start(module("fs_devices", include=f"{tmp_path}/*") + group("fs_hung", "fs_used"))
        wait_for(lambda: members(gmond, "fs_hung", "mount").get(str(dead)) == "1", "it to show")
        wait_for(lambda: str(live) in members(gmond, "fs_used", "mount"), "the other")
        assert str(dead) not in members(gmond, "fs_used", "mount")
        assert f"mount {dead} does not answer" in gmond.daemon.log
        assert len(os.listdir(f"/proc/{gmond.daemon.pid}/task")) <= 5 + SANITIZED
    wait_for(lambda: members(gmond, "fs_hung", "mount")[str(dead)] == "0", "it to answer")


# ---- GPUs ----

def figures_of(ear, number):
    ear.skip_backlog()
    ear.until(f"gpu_failing_{number}", 3)
    return {each.name.removesuffix(f"_{number}").removeprefix("gpu_"): each.value
            for each in ear.until(f"gpu_failing_{number}", 2) if each.name.endswith(f"_{number}")}


def test_every_figure_of_nvidias_and_amds(start, server, ear, tmp_path):
    nvidia, amd = Nvidia(tmp_path / "nvml", 2), Amd(server.sys, 1)
    nvidia.set(1, use=97, memory_use=41, memory_used=5 * GIB, corrected=12, reasons=0x40)
    put(amd.device(0), {"gpu_busy_percent": "88\n", "mem_busy_percent": "17\n",
                        "ras/umc_err_count": "ue: 1\nce: 4\n",
                        "ras/gfx_err_count": "ue: 0\nce: 2\n", "gpu_metrics": amd_metrics_table(2)})
    start(server.settings + ear.channel + group("heartbeat", *GPU_FAMILIES), env=nvidia.environment)
    ear.until("gpu_use_2")
    assert figures_of(ear, 1) == dict(
        use=97, memory_busy=41, memory_used=5 * GIB, memory_total=80 * GIB, temp=31, power=71.5,
        power_limit=700, clock=345, memory_clock=2619, throttled=1, errors_corrected=12,
        errors_uncorrected=0, failing=0)
    assert figures_of(ear, 2) == dict(
        use=88, memory_busy=17, memory_used=11005952, memory_total=64 * GIB, temp=38, power=42,
        power_limit=300, clock=800, memory_clock=1600, throttled=1, errors_corrected=6,
        errors_uncorrected=1, failing=1)

    nvidia.set(0, corrected=None, uncorrected=None)  # a card without ECC, and it is idle
    plain = figures_of(ear, 0)
    assert (plain["throttled"], plain["failing"]) == (0, 0) and "errors_corrected" not in plain


def test_a_gpu_that_is_lost_or_hangs_is_failing_and_the_others_go_on(start, server, ear, tmp_path):
    nvidia, amd = Nvidia(tmp_path / "nvml", 3), Amd(server.sys, 1)
    gmond = start(server.settings + ear.channel + group("heartbeat", "gpu_temp", "gpu_failing"),
                  env=nvidia.environment)
    ear.until("gpu_temp_3")
    nvidia.set(0, hang="")
    nvidia.set(1, status=15)
    amd.device(0).rename(tmp_path / "unplugged")
    wanted = dict(gpu_failing_0=1, gpu_failing_1=1, gpu_failing_2=0, gpu_failing_3=1, gpu_temp_2=31)
    wait_for(lambda: {name: value for name, value in next_round(ear).items()
                      if name != "heartbeat"} == wanted, "the three to fail")
    nvidia.set(0, hang=None)
    gmond.wait_for("gpu_failing_0", "0")


def test_a_driver_that_is_mended_later_is_found(start, tmp_path):
    nvidia = Nvidia(tmp_path / "nvml", 1)
    put(nvidia.folder, {"status": 18})
    gmond = start(group("gpu_use"), env=nvidia.environment)
    gmond.daemon.wait_for_log("Driver/library version mismatch")
    put(nvidia.folder, {"status": None})
    gmond.wait_for("gpu_use_0", "0")


def test_the_example_gives_each_core(start, server):
    server.set_cores(3)
    [example] = re.findall(r"```conf\n(.*?)```", PAGE.split("## Cores")[1], re.S)
    gmond = start(server.settings + example)
    assert gmond.wait_for("multicpu_steal2", "1.0")["LABEL_cpu"] == ["2"]
    assert gmond.daemon.log == ""


def test_a_value_that_stands_still_is_sent_only_at_the_time_threshold(start, server, ear):
    server.add_memory_controller(0)
    start(server.settings + ear.channel + """collection_group { collect_every = 0.1
        time_threshold = 1
        metric { name = heartbeat  value_threshold = 0 }  metric { name = ecc_corrected } }""")
    ear.until("ecc_corrected_0", 2)
    server.add_memory_controller(0, corrected=1)
    heard = ear.until("ecc_corrected_0", 4)
    assert [each.value for each in heard if each.name == "ecc_corrected_0"][-2:] == [1, 1]
    assert sum(each.name == "heartbeat" for each in heard) > 6


@pytest.mark.slow
def test_the_metadata_of_devices_is_repeated_less_often_after_two_minutes(start, server, ear):
    def described():
        return {each.name for each in ear.until("heartbeat", 4) if each.value is None}

    server.add_memory_controller(0)
    start(server.settings + ear.channel + "globals { send_metadata_interval = 1 }"
          + group("heartbeat", "ecc_corrected", every=1, threshold=1))
    assert described() == described() == {"heartbeat", "ecc_corrected_0"}
    wait_for(lambda: described() == {"heartbeat"}, "them to be left out", 200)
    wait_for(lambda: "ecc_corrected_0" in described(), "their turn", 200)
