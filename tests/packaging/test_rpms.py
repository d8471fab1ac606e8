"""What the RPMs declare, and what installing and removing them does."""
import re
from contextlib import closing

import pytest

from harness.hosts import Host
from harness.paths import BUILD
from manual import steps

# What rpm changes on that host is lost with it.
THROW_AWAY_SYSTEM = """
    mkdir changes
    mount -t tmpfs tmpfs changes
    for top in etc usr var; do
        mkdir changes/$top changes/$top.work
        mount -t overlay -o lowerdir=/$top,upperdir=changes/$top,workdir=changes/$top.work x /$top
    done
    rm -rf /etc/ganglia /etc/vagus /etc/default/vagus-* /var/lib/ganglia"""


@pytest.fixture(scope="module")
def rpms(tmp_path_factory):
    with closing(Host(tmp_path_factory.mktemp("rpms"))) as host:
        (host.folder / "build").symlink_to(BUILD)
        host.run("sh", "-ec", steps("RPMs")[0].strip() + ' "$@"', "sh", "-B", host.folder,
                 timeout=280)
    return {re.sub(r"-\d.*", "", path.name): path for path in host.folder.glob("*.rpm")}


def test_what_they_declare(local, rpms):
    def ask(package, question):
        return local.run("rpm", "--dbpath", local.folder, "--query", question, "--package",
                         rpms[f"vagus-{package}"]).stdout

    assert set(rpms) == {"vagus-node", "vagus-head", "vagus-devel"}
    assert ask("node", "--conflicts") == "ganglia-gmond\n"
    assert ask("head", "--conflicts") == "ganglia-gmetad\n"
    assert "libevent" in ask("node", "--requires")
    assert not re.search("librrd|mpi|microhttpd|python", ask("node", "--requires"))
    assert "librrd" in ask("head", "--requires") and "vagus-node = " in ask("head", "--requires")
    assert set(re.findall(r"^\S+?\.so", ask("node", "--provides"), re.M)) == {"libvagus.so"}

    files = {package: ask(package, "--list").splitlines() for package in ("node", "head", "devel")}
    assert "/usr/lib/systemd/system/vagus-worker.service" in files["node"]
    assert "/usr/share/man/man1/vagus.1.gz" in files["node"]
    assert "/usr/share/man/man3/vagus_allgather.3.gz" in files["devel"]
    assert "/usr/sbin/gmetad" in files["head"]
    assert "/usr/include/vagus/plugin.h" in files["devel"]
    for path in sum(files.values(), []):
        assert re.search("vagus|gmond|gmetad|gmetric|gstat|ganglia", path), "it is the system's"


def test_they_install_upgrade_and_go(real_root, network, rpms):
    host = network.add("fresh")
    host.run("sh", "-ec", THROW_AWAY_SYSTEM)

    def rpm(*words):
        # This machine's libraries are not in rpm's database.
        result = host.run("rpm", "--dbpath", host.folder / "database", "--nodeps", *words)
        assert "scriptlet" not in result.stderr

    def shell(code):
        return host.run("env", "PATH=/usr/sbin:/usr/bin", "sh", "-ec", code).stdout

    rpm("--install", *rpms.values())
    assert shell("stat -c %U /var/lib/ganglia /var/lib/ganglia/rrds; id -un vagus").split() == \
        ["ganglia", "ganglia", "vagus"]
    assert "239.2.11.71" in shell("gmond --check")
    assert shell("/usr/bin/vagus run --local -k echo ::: a b") == "a\nb\n"

    link = "/etc/systemd/system/multi-user.target.wants/vagus-worker.service"
    shell("systemctl enable vagus-worker; echo HEAD=mine >/etc/default/vagus-worker")
    rpm("--reinstall", *rpms.values())
    assert shell(f"test -L {link}; cat /etc/default/vagus-worker") == "HEAD=mine\n"

    rpm("--erase", *rpms)
    assert shell(f"test ! -L {link}; test ! -e /usr/bin/vagus; test -d /var/lib/ganglia/rrds; "
                 "cat /etc/default/vagus-worker") == "HEAD=mine\n"
