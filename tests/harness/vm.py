"""Virtual machines with Debian's kernel, for what namespaces cannot show. They are emulated, so
they need neither KVM nor root, and a program's start takes many times as long in them."""
import os
import select
import shutil
import subprocess
from pathlib import Path

from harness.hosts import Host
from harness.paths import SOURCE
from harness.processes import Word
from harness.waiting import wait_for

KERNEL = Path(os.environ.get("VAGUS_KERNEL", SOURCE / "build" / "kernel")).resolve()
QEMU: list[Word] = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-nodefaults",
                    "-display", "none", "-no-reboot"]
DRIVERS = ["virtio_pci", "virtio_console", "9pnet_virtio", "9p"]

# All that the guest has in /etc from this machine: what its programs need to start.
BORROWED = ["alternatives", "ld.so.cache", "os-release"]
SETTINGS = {
    "hostname": "guest\n",
    "hosts": "127.0.0.1 guest localhost\n",
    "passwd": "root:x:0:0::/root:/bin/sh\n",
    "group": "root:x:0:\n",
    "machine-id": f"{1:032x}\n",
    # In place of the usual one, whose services would only make the boot longer.
    "systemd/system/default.target": "[Unit]\nWants=orders.service\n",
    "systemd/system/orders.service": "[Service]\nExecStart=/bin/bash /etc/take-orders\n",
    "take-orders": r"""
        exec <>/dev/vport*p1 >&0
        printf '\0%d\0' 0
        while IFS= read -rd '' code; do
            (set -eo pipefail; eval "$code") </dev/null 2>&1
            printf '\0%d\0' $?
        done""",
}


class Guest:
    """Boots under systemd with cgroup v2, and no network. Its /usr is this machine's, but for
    /usr/local, which is the folder `programs`. Both are read-only, and all else is in memory."""

    def __init__(self, host: Host, programs: Path) -> None:
        self.console = host.folder / "console"
        self.heard = b""
        shares: list[Word] = []
        for tag, folder in ("usr", "/usr"), ("local", programs):
            shares += ["-virtfs", f"local,path={folder},mount_tag={tag},readonly=on,"
                                  "security_model=none,multidevs=remap"]
        self.qemu = host.start(
            *QEMU, *shares, "-smp", 2, "-m", "1G", "-kernel", KERNEL / "vmlinuz",
            "-initrd", make_initramfs(host), "-serial", f"file:{self.console}",
            "-chardev", "stdio,id=orders,signal=off", "-device", "virtio-serial",
            "-device", "virtserialport,chardev=orders",
            "-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests "
                       "no_timer_check",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._hear("the boot", 240)

    def _hear(self, what: str, seconds: float) -> tuple[str, int]:
        pipe = self.qemu.process.stdout

        def has_answered() -> bool:
            assert pipe
            while select.select([pipe], [], [], 0)[0]:
                data = pipe.read(1 << 16)
                assert data, f"the machine stopped:\n{self.console.read_text()}{self.qemu.log}"
                self.heard += data
            return self.heard.count(b"\0") >= 2

        try:
            wait_for(has_answered, what, seconds)
        except AssertionError:
            # A late answer would pass for that of the next order.
            self.qemu.stop()
            print(self.heard.decode(errors="replace"), self.console.read_text(errors="replace"))
            raise
        output, status, self.heard = self.heard.split(b"\0", 2)
        return output.decode(errors="replace"), int(status)

    def run(self, code: str, check: bool = True, seconds: float = 120) -> str:
        """Runs code in bash as root, and returns its output and errors."""
        assert self.qemu.running and self.qemu.process.stdin, "the machine has stopped"
        self.qemu.process.stdin.write(code.encode() + b"\0")
        output, status = self._hear(code, seconds)
        assert not check or status == 0, f"{code} gave {status}:\n{output}"
        return output

    def wait_until(self, code: str, seconds: float = 90) -> None:
        question = f"if {{ {code}; }} &>/dev/null; then echo yes; fi"
        wait_for(lambda: self.run(question), code, seconds)


def make_initramfs(host: Host) -> Path:
    """It stays the guest's root."""
    root = host.folder / "root"
    for folder in "boot dev etc home mnt proc root run sys tmp usr var/lib var/log var/tmp".split():
        (root / folder).mkdir(parents=True)
    for folder in "tmp", "var/tmp":
        (root / folder).chmod(0o1777)
    for folder in "bin", "lib", "lib64", "sbin":
        (root / folder).symlink_to(f"usr/{folder}")
    (root / "var/run").symlink_to("../run")
    host.run("cp", "--recursive", *(f"/etc/{name}" for name in BORROWED), root / "etc")
    for name, text in SETTINGS.items():
        (root / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "etc" / name).write_text(text)
    for name in "sysinit", "basic":
        (root / f"etc/systemd/system/{name}.target").write_text("[Unit]\n")
    # Each service that this machine's packages want at boot is masked, but for the journal.
    for unit in Path("/usr/lib/systemd/system").glob("s[oy]*.target.wants/*"):
        if unit.name not in ("systemd-journald.service", "systemd-journald.socket"):
            (root / "etc/systemd/system" / unit.name).symlink_to("/dev/null")
    (root / "etc/systemd/system-generators").mkdir()
    for generator in Path("/usr/lib/systemd/system-generators").iterdir():
        (root / "etc/systemd/system-generators" / generator.name).symlink_to("/dev/null")

    release = (KERNEL / "vmlinuz").resolve().name.removeprefix("vmlinuz-")
    needed = host.run("modprobe", "--dirname", KERNEL, "--set-version", release, "--show-depends",
                      "--config", "/dev/null", "--all", *DRIVERS).stdout.splitlines()
    modules = [Path(line.removeprefix("insmod ").strip()) for line in dict.fromkeys(needed)
               if line.startswith("insmod ")]
    for file in KERNEL / "bin/busybox", *modules:
        shutil.copy(file, root / "boot")
    share = "mount -t 9p -o trans=virtio,ro,cache=loose,msize=512000"
    (root / "init").write_text("\n".join([
        "#!/boot/busybox sh", "set -e",
        *(f"/boot/busybox insmod /boot/{module.name}" for module in modules),
        f"/boot/busybox {share} usr /usr", f"/boot/busybox {share} local /usr/local",
        "exec /usr/lib/systemd/systemd\n"]))
    (root / "init").chmod(0o755)

    archive = host.folder / "initramfs"
    host.run("sh", "-ec", 'chmod -R go+rX .; find . | cpio --quiet -o -H newc -R 0:0 >"$0"',
             archive, cwd=root)
    return archive
