"""One remote command, and files to and from a node that lacks the folder."""
import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Iterator, Sequence

from benchlib.report import Row
from benchlib.scratch import scratch
from dispatch.testbed import fresh_cluster, settle
from harness.cluster import Cluster
from harness.hosts import Host, Network
from harness.paths import BIN
from harness.peers import peer
from harness.processes import Word, words
from harness.waiting import wait_for

STARTS = 1000
ROUNDS = 5
LARGE_BYTES = 1 << 30
SMALL_FILES = 1000
SLOTS = 2


def do() -> Iterator[Row]:
    with fresh_cluster("--slots", SLOTS) as cluster:
        settle(cluster)
        environment = cluster.environment

        def seconds(command: Sequence[Word], source: int) -> float:
            start = time.perf_counter()
            subprocess.run(words(command), stdin=source, env=environment, check=True)
            return time.perf_counter() - start

        for title, source in ("no input", subprocess.DEVNULL), ("a pipe as input", subprocess.PIPE):
            pairs = [(seconds([BIN / "vagus", "do", "/bin/true"], source),
                      seconds(["/bin/true"], source)) for _ in range(STARTS)]
            ours, local = (median(pair[side] for pair in pairs) * 1e3 for side in (0, 1))
            yield Row(f"`vagus do /bin/true` with {title}, over a local start",
                      f"{ours - local:.1f} ms", f"a local start {local:.1f} ms", "under 5",
                      ours - local < 5)


class FarNode:
    """A head, and a node that lacks its folder `home` and is reached by Vagus and by ssh."""

    def __init__(self, network: Network) -> None:
        self.head, self.node = network.add("head"), network.add("far")
        self.home, self.disk = network.folder / "home", network.folder / "disk"
        for folder in self.home, self.disk:
            folder.mkdir()
        self.node.run("mount", "--bind", self.disk, self.home)
        self.cluster = Cluster(self.head)
        self.cluster.start_dispatcher(metrics=False)
        self.cluster.start_worker("far", self.node, slots=SLOTS,
                                  env={**os.environ, "TMPDIR": str(self.disk)})
        self.ssh = start_ssh(self.head, self.node)

    def seconds(self, *command: Word) -> float:
        os.sync()
        start = time.perf_counter()
        self.head.run(*command, cwd=self.home, env=self.cluster.environment, timeout=1200)
        return time.perf_counter() - start


def start_ssh(client: Host, server: Host) -> str:
    """Returns the command for a connection that is already open, with the fastest cipher."""
    key = server.folder / "key"
    server.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    server.run("mkdir", "-p", "/run/sshd")
    server.start("/usr/sbin/sshd", "-D", "-e", "-f", "/dev/null", "-h", key, "-o", "StrictModes=no",
                 "-o", f"AuthorizedKeysFile={key}.pub", "-o", "PidFile=none",
                 "-o", f"SetEnv=HOME={server.folder}")
    config = client.folder / "ssh_config"
    config.write_text(f"""IdentityFile {key}
        Ciphers aes128-gcm@openssh.com
        UserKnownHostsFile {client.folder}/known_hosts
        StrictHostKeyChecking accept-new
        ControlPath {client.folder}/shared
        """)
    wait_for(lambda: client.run("ssh", "-F", config, "far", "true", check=False).returncode == 0,
             "sshd")
    client.start("ssh", "-F", config, "-MN", "far")
    wait_for((client.folder / "shared").exists, "a shared connection")
    return f"ssh -F {config}"


@contextmanager
def far_node() -> Iterator[FarNode]:
    missing = [name for name in ("ssh", "/usr/sbin/sshd", "rsync") if not shutil.which(name)]
    assert not missing, f"the peers need {missing}, from openssh-server and rsync"
    with scratch(Network) as network:
        yield FarNode(network)


def write_random(path: Path, size: int) -> None:
    block = os.urandom(min(size, 1 << 20))
    with path.open("wb") as file:
        for _ in range(size // len(block)):
            file.write(block)


def large_file() -> Iterator[Row]:
    with far_node() as far:
        write_random(far.home / "large", LARGE_BYTES)
        write_random(far.disk / "made", LARGE_BYTES)
        ways: dict[str, tuple[list[Word], str, Path]] = {
            "to": (["--transferfile", "large", "test", "-s", "large"],
                   f"tar c large | {far.ssh} far tar x -C {far.home}", far.disk / "large"),
            "from": (["--return", "made", "ln", far.disk / "made", "made"],
                     f"{far.ssh} far tar c -C {far.home} made | tar x", far.home / "made")}

        def rate(copy: Path, *command: Word) -> float:
            seconds = far.seconds(*command)
            copy.unlink(missing_ok=True)
            return LARGE_BYTES / seconds / 1e6

        for way, (options, pipeline, copy) in ways.items():
            rounds = [(rate(copy, BIN / "vagus", "do", *options), rate(copy, "sh", "-ec", pipeline))
                      for _ in range(ROUNDS)]
            ours, theirs = (median(pair[side] for pair in rounds) for side in (0, 1))
            yield Row(f"A file of 1 GiB {way} a node", f"{ours:,.0f} MB/s: {ours / theirs:.2f}",
                      f"`tar \\| ssh` {theirs:,.0f} MB/s", "at least 0.8", ours >= 0.8 * theirs)

        copying = far.cluster.start_vagus("do", *ways["to"][0], cwd=far.home)
        delays = []
        while copying.running:
            start = time.perf_counter()
            far.cluster.vagus("do", "--workdir", "/", "true")
            delays.append(time.perf_counter() - start)
        yield Row("Another job's `vagus do` on that node meanwhile",
                  f"median {median(delays) * 1e3:.0f} ms, worst {max(delays) * 1e3:.0f}")


def small_files() -> Iterator[Row]:
    with far_node() as far:
        names = [f"{number}.in" for number in range(SMALL_FILES)]
        for name in names:
            write_random(far.home / name, 4096)

        def seconds(*command: Word) -> float:
            took = far.seconds(*command, "--trc", "{.}.out", "cp {} {.}.out", ":::", *names)
            for name in names:
                returned = (far.home / name).with_suffix(".out")
                assert returned.read_bytes() == (far.home / name).read_bytes()
                returned.unlink()
            return took

        ours = median(seconds(BIN / "vagus", "run") for _ in range(ROUNDS))
        theirs = seconds(*peer("parallel"), "--will-cite", "-S", f"{SLOTS}/far", "--ssh", far.ssh,
                         "--workdir", far.home)
        yield Row(f"`--trc` for {SMALL_FILES:,} files of 4 kiB",
                  f"{ours:.1f} s: {theirs / ours:.0f} times", f"GNU parallel {theirs:.0f} s",
                  "10 times", theirs >= 10 * ours)
