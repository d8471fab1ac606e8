"""A Debian that boots under systemd on a test machine, and is thrown away afterwards."""
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.paths import BUILD
from harness.waiting import wait_for

ROOT = BUILD / "fresh-root"


def make_cgroups():
    """In the hierarchies that systemd manages. Two containers must not share any."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    tops = {top for _, top, kind, options, *_ in mounts
            if kind == "cgroup2" or "name=systemd" in options}
    return [Path(tempfile.mkdtemp(prefix="vagus-test-", dir=top)) for top in tops]


class Debian:
    def __init__(self, machine):
        self.machine = machine
        self.root, changes, work = (machine.folder / name for name in ("root", "changes", "work"))
        for folder in self.root, changes, work:
            folder.mkdir()
        machine.run("mount", "-t", "overlay", "overlay", self.root,
                    "-o", f"lowerdir={ROOT},upperdir={changes},workdir={work}")
        machine.run("sh", "-c", f"echo {machine.name} > {self.root}/etc/hostname")
        machine.run("tee", self.root / "etc/apt/apt.conf.d/unattended",
                    input='APT::Get::Assume-Yes "true"; APT::Install-Recommends "false";\n')
        # gmond counts real disks only.
        self.disk = machine.folder / "disk"
        self.disk.mkdir()
        self.boot()

    def boot(self):
        def enter_cgroups():
            for cgroup in self.cgroups:
                (cgroup / "cgroup.procs").write_text("0")

        self.cgroups = make_cgroups()
        self.container = self.machine.start(
            "systemd-nspawn", "--register=no", "--keep-unit", "--link-journal=no", "--boot",
            "--resolv-conf=off", "--console=passive", "--machine", self.machine.name,
            "--bind-ro=/etc/hosts", f"--bind={self.disk}:/srv", "--directory", self.root,
            preexec_fn=enter_cgroups, stdout=subprocess.DEVNULL)
        self.pid = wait_for(self._find_systemd, "systemd to start")
        wait_for(lambda: self.run("systemctl is-system-running --wait", check=False).strip()
                 in ("running", "degraded"), "the boot to end", 120)

    def _find_systemd(self):
        assert self.container.running, self.container.log
        pid = self.container.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return next((child for child in children
                     if Path(f"/proc/{child}/comm").read_text() == "systemd\n"), None)

    def halt(self):
        self.container.stop(signal.SIGTERM, 120)
        for cgroup in self.cgroups:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(folder)

    def reboot(self):
        self.halt()
        self.boot()

    def run(self, code, check=True, input=""):
        """Runs shell code as root, and returns its output."""
        result = subprocess.run(
            ["nsenter", "--all", "--target", self.pid, "env", "--ignore-environment", "HOME=/root",
             "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND=noninteractive",
             "sh", "-ec", code], input=input, capture_output=True, text=True, timeout=600)
        assert not check or result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"
        return result.stdout

    def apt(self, words):
        return self.run(f"apt-get {words}")

    def wait_until(self, code, seconds=90):
        wait_for(lambda: self.run(f"if {{ {code}; }} >/dev/null; then echo yes; fi"), code, seconds)

    def close(self):
        print(self.run("journalctl --lines 40 -u ganglia-monitor -u gmetad -u 'vagus-*'",
                       check=False))
        self.halt()
