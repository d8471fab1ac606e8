"""examples/netboot, with machines that have no disk and boot from the test's network."""
import json
import os
import re

import pytest

from harness.cluster import start_ready
from harness.hosts import ip
from harness.paths import SOURCE
from harness.vm import KERNEL, QEMU
from harness.waiting import wait_for

EXAMPLE = SOURCE / "examples/netboot"
FIRMWARES = {
    "bios": ["-device", "e1000,netdev=net,mac=52:54:00:00:00:01"],
    # Without QEMU's iPXE in the card, the firmware has to load ours.
    "uefi": ["-device", "virtio-net-pci,netdev=net,mac=52:54:00:00:00:01,romfile=",
             "-bios", "/usr/share/ovmf/OVMF.fd"]}


@pytest.mark.parametrize("words, message", [
    ("make-image boot head", "usage: "),
    ("make-image boot head nothing", "nothing holds no token"),
    ("make-image boot head key", "key is no token"),
    ("make-image boot head token nosuch", "there is no program nosuch"),
    ("serve . eth0 10.77.0.100,10.77.0.199", "has no boot.ipxe"),
])
def test_a_wrong_call_is_named(local, words, message):
    (local.folder / "key").write_text(f"vagus-key-1 {'0' * 64}\n")
    (local.folder / "token").write_text(f"vagus-token-1 {'1' * 16} {'0' * 64}\n")
    script, *arguments = words.split()
    result = local.run(EXAMPLE / script, *arguments, check=False)
    assert result.returncode == 2 and message in result.stderr
    assert not (local.folder / "boot").exists()


@pytest.mark.slow
@pytest.mark.parametrize("firmware", FIRMWARES)
def test_a_machine_boots_joins_and_runs_a_task(real_root, network, local, firmware):
    def power_on():
        return local.start(*QEMU, "-m", 512, "-serial", "stdio", "-boot", "n", *FIRMWARES[firmware],
                           "-netdev", "tap,id=net,ifname=tap0,script=no,downscript=no")

    def states():
        return {node["name"]: node["state"]
                for node in json.loads(head.run("vagus", "nodes", "--json").stdout)}

    def run(command, argument):
        return head.run("vagus", "run", "--workdir", "/tmp", command, ":::", argument).stdout

    def boot_id():
        return run("cat", "/proc/sys/kernel/random/boot_id")

    head = network.add("head")
    head.entrance += ["env", f"VAGUS_DIR={head.folder}/state", f"SYSTEM={KERNEL}",
                      f"PATH={EXAMPLE}:{os.environ['PATH']}"]
    steps = re.search(r"```sh\n(.*?)```", (EXAMPLE / "README.md").read_text(), re.S)[1]
    up, *making, serve = steps.replace("192.168.7.", "10.77.0.").replace("eth1", "eth0") \
        .replace("./", "").splitlines()
    start_ready(head, *up.rstrip(" &").split())
    head.run("sh", "-ec", "\n".join(making))
    head.start(*serve.split()).wait_for_log("TFTP root")

    ip("tuntap add tap0 mode tap", f"link set tap0 master {network.bridge} up")
    try:
        machine = power_on()
        name = "node-525400000001"
        wait_for(lambda: states() == {name: "up"}, "the node to join", 400)
        assert run("echo {} $(hostname) $VAGUS_NODE vmlinuz-$(uname -r)", "a").split() == \
            ["a", name, name, (KERNEL / "vmlinuz").resolve().name]
        head.run("sh", "-ec", "echo text >note; vagus run --trc {}.gz 'gzip -k {}' ::: note")
        assert head.run("zcat", "note.gz").stdout == "text\n"
        wait_for(lambda: re.search(f"load_one.*{name}", head.run(
            "curl", "-s", "127.0.0.1:8650/metrics").stdout), "its metrics", 90)

        # Its key went with its memory, so it needs the token again.
        first = boot_id()
        machine.stop()
        power_on().wait_for_log("has joined", 400)
        assert boot_id() not in ("", first)
        assert states() == {name: "up"}
    finally:
        local.close()
        ip("link delete tap0")
