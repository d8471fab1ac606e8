"""A real Slurm on the bridge, from the packages that scripts/fetch-peers has unpacked. It needs
real root. Only its own machines see it installed.

    slurm = Slurm(network)               # slurmctld on `slurm.login`, slurmd on UNEVEN
    slurm.login.run("sinfo")
"""
import os
from pathlib import Path
from typing import Mapping, Sequence

from harness.hosts import Machine, Network
from harness.peers import PEERS, peer
from harness.processes import Word
from harness.waiting import wait_for

SMALL, LARGE = "small", "large-node-with-a-long-name-17"
UNEVEN = {SMALL: "CPUs=2 RealMemory=1000", LARGE: "CPUs=4 RealMemory=3000 Gres=gpu:4"}
CLIENTS = "sacct salloc sbatch scancel scontrol sdiag sinfo squeue srun".split()

# Slurm trusts its file over the hardware, and starts a job as soon as it can. For that it needs an
# epilog: only the end of one wakes the scheduler at once, which otherwise runs once a second.
SETTINGS = {
    "ClusterName": "test", "SlurmctldHost": "login", "SlurmUser": "root",
    "AuthType": "auth/none", "CredType": "cred/none", "MailProg": "/bin/true",
    "ProctrackType": "proctrack/linuxproc", "TaskPlugin": "task/none", "MpiDefault": "none",
    "SelectType": "select/cons_tres", "SelectTypeParameters": "CR_CPU_Memory",
    "DefMemPerCPU": "100", "GresTypes": "gpu", "SlurmdParameters": "config_overrides",
    "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
    "Epilog": "/bin/true", "MaxArraySize": "10001", "ReturnToService": "2",
}
ACCOUNTING = {"AccountingStorageType": "accounting_storage/slurmdbd",
              "AccountingStorageHost": "login", "JobAcctGatherType": "jobacct_gather/linux",
              "JobAcctGatherFrequency": "1"}


def lay_out(root: Path, configuration: str) -> list[Path]:
    """Slurm has its paths compiled in. Returns the folders of `root` that hold links for them."""
    libraries = next(PEERS.glob("usr/lib/*/slurm-wlm"), None)
    assert libraries, f"Slurm is not in {PEERS}; scripts/fetch-peers puts it there"
    links = {Path("usr/bin", name): PEERS / "usr/bin" / name for name in CLIENTS}
    for name in "slurmctld", "slurmd", "slurmstepd":
        links[Path("usr/sbin", name)] = PEERS / "usr/sbin" / f"{name}-wlm"
    links[libraries.relative_to(PEERS)] = libraries

    # Other users may have no way into the build folder.
    (root / "peers").mkdir(parents=True)
    for link, target in links.items():
        (root / link.parent).mkdir(parents=True, exist_ok=True)
        (root / link).symlink_to(root / "peers" / target.relative_to(PEERS))
    (root / "slurm.conf").write_text(configuration)
    return sorted({link.parent for link in links})


class Slurm:
    """`nodes` gives each node's hardware in the words of slurm.conf. `settings` replace SETTINGS,
    and an empty one is left at Slurm's default. With ACCOUNTING among them it has a slurmdbd.
    Programs on its machines need `environment`."""

    def __init__(self, network: Network, nodes: Mapping[str, str] = UNEVEN,
                 **settings: str) -> None:
        self.folder = network.folder / "slurm"
        self.login = network.add("login")
        self.nodes = {name: network.add(name) for name in nodes}
        self.environment = {**os.environ, "SLURM_CONF": str(self.folder / "slurm.conf")}
        places = {"StateSaveLocation": "state", "SlurmdSpoolDir": "spool",
                  "SlurmctldPidFile": "slurmctld.pid", "SlurmdPidFile": "%n.pid"}
        settings = {**SETTINGS, **{key: f"{self.folder}/{name}" for key, name in places.items()},
                    **settings}
        overlaid = lay_out(self.folder, "\n".join([
            *(f"{key}={value}" for key, value in settings.items() if value),
            *(f"NodeName={name} {hardware}" for name, hardware in nodes.items()),
            "PartitionName=main Nodes=ALL Default=YES", ""]))
        self.add_gpus(nodes)
        for machine in self.login, *self.nodes.values():
            self.install(machine, overlaid)

        if "AccountingStorageType" in settings:
            self.start_accounting()
        self.start_controller()
        for machine in self.nodes.values():
            machine.start("slurmd", "-D", env=self.environment)
        wait_for(lambda: self.ask("sinfo", "-hN", "-o%t").split() == ["idle"] * len(nodes),
                 "Slurm's nodes")

        # The scheduler reads its settings when it first runs, and until then delays jobs by 3 s.
        self.ask("srun", "true")
        wait_for(lambda: not self.jobs(), "the first job to end")

    def wait_for_port(self, port: int) -> None:
        wait_for(lambda: f":{port} " in self.login.run("ss", "-Hltn").stdout, f"port {port}", 120)

    def start_controller(self) -> None:
        self.controller = self.login.start("slurmctld", "-D", env=self.environment)
        self.wait_for_port(6817)

    def start_accounting(self) -> None:
        """slurmdbd keeps procedures in MariaDB, which needs its system tables for that."""
        data = self.folder / "mariadb"
        data.mkdir()
        server = [*peer("mariadbd"), "--no-defaults", f"--datadir={data}", "--user=root",
                  "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        tables = next(PEERS.glob("usr/share/m*/*_system_tables.sql")).read_text()
        self.login.run(*server, "--bootstrap",
                       input=f"create database mysql;\nuse mysql;\n{tables}")
        self.login.start(*server, "--skip-grant-tables", "--bind-address=127.0.0.1",
                         f"--socket={data}/socket")
        self.wait_for_port(3306)
        (self.folder / "slurmdbd.conf").touch(0o600)
        (self.folder / "slurmdbd.conf").write_text(
            f"AuthType=auth/none\nDbdHost=login\nSlurmUser=root\nPidFile={data}/slurmdbd.pid\n"
            "StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStorageUser=root\n")
        self.start_accountant()

    def start_accountant(self) -> None:
        self.accountant = self.login.start(*peer("slurmdbd"), "-D", env=self.environment)
        self.wait_for_port(6819)

    def add_gpus(self, nodes: Mapping[str, str]) -> None:
        """Slurm only looks whether their device files exist."""
        counts = {name: int(hardware.partition("Gres=gpu:")[2] or 0)
                  for name, hardware in nodes.items()}
        for number in range(max(counts.values())):
            (self.folder / f"gpu{number}").symlink_to("/dev/null")
        (self.folder / "gres.conf").write_text("".join(
            f"NodeName={name} Name=gpu File={self.folder}/gpu[0-{count - 1}]\n"
            for name, count in counts.items() if count))

    def install(self, machine: Machine, overlaid: Sequence[Path]) -> None:
        machine.run("mount", "--bind", PEERS, self.folder / "peers")
        machine.run("mount", "--mkdir", "-t", "tmpfs", "-o", "mode=755", "tmpfs",
                    self.folder / "spool")
        for path in overlaid:
            machine.run("mount", "-t", "overlay", "-o", f"lowerdir={self.folder / path}:/{path}",
                        "overlay", f"/{path}")

    def ask(self, *command: Word) -> str:
        """Runs one of Slurm's commands as root, and returns what it printed."""
        printed: str = self.login.run(*command, env=self.environment).stdout
        return printed

    def jobs(self, states: str = "pending,running,completing") -> dict[int, str]:
        """Their states, by their numbers."""
        rows = self.ask("squeue", "--noheader", "--format=%A %T", f"--states={states}")
        return {int(row.split()[0]): row.split()[1] for row in rows.splitlines()}

    def close(self) -> None:
        """Jobs would outlive slurmd."""
        self.ask("scontrol", "update", "partitionname=main", "state=drain")
        self.ask("scancel", "--partition=main")
        wait_for(lambda: not self.jobs(), "Slurm's jobs to end", 60)
