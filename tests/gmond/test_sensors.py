"""The sensors plugin, on trees shaped as the kernel's drivers shape them."""
import itertools
import os

import pytest

from harness.gmond import group
from harness.paths import BUILD
from harness.processes import live_processes
from harness.waiting import wait_for

SERIALS = itertools.count()


class Tree:
    def __init__(self, parent):
        self.root = parent / f"sys{next(SERIALS)}"
        for kind in "hwmon", "thermal":
            (self.root / "class" / kind).mkdir(parents=True)

    def add(self, kind, entry, device, files):
        folder = self.root / "devices" / device / kind / entry
        folder.mkdir(parents=True)
        (self.root / "class" / kind / entry).symlink_to(folder)
        if device != "virtual":
            (folder / "device").symlink_to(folder.parents[1])
        for name, value in files.items():
            (folder / name).write_text(f"{value}\n")
        return folder

    def chip(self, number, name, device, **files):
        return self.add("hwmon", f"hwmon{number}", device, dict(files, name=name))

    def zone(self, number, kind, temperature):
        self.add("thermal", f"thermal_zone{number}", "virtual", dict(type=kind, temp=temperature))


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.fixture
def read(local):
    def run(tree, *parameters):
        result = local.run("vagus", "plugin", "test", BUILD / "lib/vagus/plugins/sensors.so",
                           f"sys_root={tree.root}", *parameters)
        assert result.stderr == ""
        return {line.split()[0]: float(line.split()[1]) for line in result.stdout.splitlines()}
    return run


def two_sockets(tree, first, second):
    for socket, number in enumerate([first, second]):
        tree.chip(number, "coretemp", f"platform/coretemp.{socket}",
                  temp1_label=f"Package id {socket}", temp1_input=50000 + 10000 * socket,
                  temp2_label="Core 0", temp2_input=48500 + 10000 * socket, temp2_crit=100000)
        tree.chip(2 + number, "nvme", f"pci0000:00/0000:0{socket + 1}:00.0/nvme/nvme{number}",
                  temp1_label="Composite", temp1_input=70000 + 1000 * socket)
    return tree


def test_names_are_ganglias_distinct_and_the_same_after_a_reboot(read, tmp_path):
    assert read(two_sockets(Tree(tmp_path), 0, 1)) == read(two_sockets(Tree(tmp_path), 1, 0)) == {
        "cpu_temp": 60, "cpu_temp_physical_0": 50, "cpu_temp_core_0_0": 48.5,
        "cpu_temp_physical_1": 60, "cpu_temp_core_1_0": 58.5,
        "temp_nvme_0000_01_00_0_composite": 70, "temp_nvme_0000_02_00_0_composite": 71}


def test_amds_control_value_counts_only_without_the_dies_temperature(read, tree):
    folder = tree.chip(0, "k10temp", "pci0000:00/0000:00:18.3", temp1_label="Tctl",
                       temp1_input=77000, temp2_label="Tdie", temp2_input=50000)
    assert read(tree) == {"cpu_temp": 50, "temp_k10temp_tctl": 77, "temp_k10temp_tdie": 50}
    (folder / "temp2_label").write_text("Tccd1\n")
    assert read(tree)["cpu_temp"] == 77


def test_a_board_with_odd_inputs(read, tree):
    folder = tree.chip(0, "nct6775", "platform/nct6775.656", temp1_label="AUX", temp1_input=30000,
                       temp2_label="AUX", temp2_input=-5000, temp3_input=-128000,
                       temp4_input=127000, temp5_input=40000, temp5_fault=1,
                       fan1_input=0, fan2_input=65535,
                       fan3_label="CPU Fan #1", fan3_input=1200, power1_average=95500000,
                       power2_input=2000000, power2_average=3000000)
    # Each opens, and then fails to be read, as an input with ENODATA does.
    (folder / "temp6_input").mkdir()
    (folder / "temp0_input").symlink_to("/proc/self/mem")
    assert read(tree) == {"temp_nct6775_aux": 30, "temp_nct6775_aux_2": -5, "fan_nct6775_1": 0,
                          "fan_nct6775_cpu_fan_1": 1200, "power_nct6775_1": 95.5,
                          "power_nct6775_2": 2}
    assert set(read(tree, "ignore=@(temp|power)_*")) == {"fan_nct6775_1", "fan_nct6775_cpu_fan_1"}


def test_amd(read, tree):
    tree.chip(0, "k10temp", "pci0000:00/0000:00:18.3", temp1_label="Tctl", temp1_input=61250,
              temp3_label="Tccd1", temp3_input=64000)
    tree.chip(1, "amdgpu", "pci0000:00/0000:03:00.0", temp1_label="edge", temp1_input=90000)
    assert read(tree) == {"cpu_temp": 64, "temp_k10temp_tctl": 61.25, "temp_k10temp_tccd1": 64,
                          "temp_amdgpu_edge": 90}


def test_an_arm_board_with_zones_only(read, tree):
    for number, zone in enumerate([("cpu0-thermal", 45000), ("cpu1-thermal", 47000),
                                   ("gpu-thermal", 80000)]):
        tree.zone(number, *zone)
    assert read(tree) == {"cpu_temp": 47, "temp_cpu0_thermal": 45, "temp_cpu1_thermal": 47,
                          "temp_gpu_thermal": 80}


def test_a_zone_that_is_also_an_hwmon_device_counts_once(read, tree):
    tree.zone(0, "cpu-thermal", 45000)
    tree.chip(0, "cpu_thermal", "virtual", temp1_input=45000)
    assert read(tree) == {"cpu_temp": 45, "temp_cpu_thermal_1": 45}


def test_sensors_are_on_by_default_and_can_be_turned_off(start, tree):
    root = f'globals {{ sys_root = "{two_sockets(tree, 0, 1).root}" }}'
    gmond = start(root)
    assert gmond.wait_for("cpu_temp_core_1_0", "58.5")["UNITS"] == "C"
    gmond.wait_for("plugin_sensors_health", "1")
    drive = gmond.wait_for("temp_nvme_0000_02_00_0_composite")
    assert [drive[key] for key in ("FAMILY", "LABEL_chip", "LABEL_address", "LABEL_sensor")] == \
        [["sensor_temp"], ["nvme"], ["0000:02:00.0"], ["Composite"]]
    gmond.write(root + "tcp_accept_channel {} udp_send_channel { host = 127.0.0.1 }"
                "plugin { name = sensors enabled = no }")
    assert "sensors" not in gmond.host.run("gmond", "--check", "-c", gmond.path).stdout


def test_inputs_that_block_cost_only_themselves(start, tree):
    """A pipe with no writer blocks, as each input of a chip does whose bus hangs."""
    before, hung, after = (tree.chip(number, name, f"platform/{name}.0", temp1_input=40000)
                           for number, name in enumerate("abc"))
    for number in range(2, 42):
        os.mkfifo(hung / f"temp{number}_input")
    gmond = start(f'globals {{ sys_root = "{tree.root}" }}'
                  "plugin { name = sensors collect_every = 0.1 }")
    for value in 41, 42:
        for folder in before, hung, after:
            (folder / "temp1_input").write_text(f"{value}000\n")
        for chip in "abc":
            gmond.wait_for(f"temp_{chip}_1", str(value))
    assert len(gmond.metrics()) == 5 and gmond.daemon.log == ""

    (hung / "temp7_input").write_text("55000\n")
    gmond.wait_for("temp_b_7", "55")
    assert gmond.daemon.stop() == 0


def test_a_machine_without_sensors_reports_none_and_logs_nothing(start, tree):
    gmond = start(f'globals {{ sys_root = "{tree.root}" }}' + group("load_one"))
    gmond.wait_for("load_one")

    def host_has_come_and_gone():
        with open(f"/proc/{gmond.daemon.pid}/stat") as stat:
            faults_of_reaped_children = int(stat.read().split()[10])
        return faults_of_reaped_children > 0

    wait_for(host_has_come_and_gone, "the plugin to finish")
    wait_for(lambda: not any("sensors.so" in command for command in live_processes().values()),
             "no process to be left")
    assert set(gmond.metrics()) == {"", "load_one"} and gmond.daemon.log == ""
