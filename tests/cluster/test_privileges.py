"""Under root, the daemons that read the network are not root, and lose nothing by that."""
import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import time
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import pytest

from harness.cluster import Cluster, start_ready
from harness.gmetad import rows
from harness.paths import BIN, BUILD, SOURCE
from harness.processes import live_processes
from harness.user import User
from harness.waiting import wait_for


@pytest.fixture
def monitor(real_root):
    """The account that they should have."""
    accounts = {account.pw_name: account for account in pwd.getpwall()}
    return accounts.get("ganglia") or accounts["nobody"]


def pids_of(program):
    return [pid for pid, line in live_processes().items() if line.split()[0] == program]


def powers(program):
    """All user ids, and all permitted capabilities, of the threads of that program."""
    texts = [path.read_text() for pid in pids_of(program)
             for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return ({int(uid) for text in texts for uid in re.search(r"^Uid:(.*)", text, re.M)[1].split()},
            {int(re.search(r"^CapPrm:(.*)", text, re.M)[1], 16) for text in texts})


def fetch(path, port=8650):
    with urlopen(f"http://127.0.0.1:{port}/{path}") as reply:
        return reply.read()


def value(metric):
    found = re.search(rf"^\w*{metric}\{{.*\}} (\S+)", fetch("metrics").decode(), re.M)
    return found and found[1]


def test_up_and_join_give_up_root(monitor, local):
    cluster = Cluster(local).up("--http-port", 80)
    cluster.join("far")
    cluster.wait_for_metrics()
    assert len(pids_of("gmond")) == 2
    assert powers("gmetad") == powers("gmond") == ({monitor.pw_uid}, {0})
    assert b"node_foreign_runnable" in fetch("metrics", port=80)
    assert cluster.folder.stat().st_uid == cluster.key.stat().st_uid == 0

    cluster.supervisor.stop()
    assert not list(cluster.folder.glob("gmetad.sock"))


def test_a_user_can_be_named(real_root, local):
    Cluster(local).up("--monitor-user", "daemon")
    assert powers("gmetad") == powers("gmond") == ({pwd.getpwnam("daemon").pw_uid}, {0})


def test_a_root_without_a_second_user_still_starts(local):
    entrance = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up; exec "$@"',
                "sh", "vagus", "up", "--dir", "state"]
    up = start_ready(local, *entrance)
    assert "monitoring runs as root" in up.log
    assert local.run("vagus", "run", "--dir", "state", "echo", ":::", "x").stdout == "x\n"
    up.stop()
    named = local.run(*entrance, "--monitor-user", "nobody", check=False)
    assert "only the machine's root can become nobody" in named.stderr


@pytest.mark.parametrize("mode", [0o755, 0o700])
def test_all_works_from_roots_closed_home(monitor, local, tmp_path, mode):
    """The programs are there too, and a state folder in which gmetad has run as root."""
    home = tmp_path / "root"
    home.mkdir(0o700)
    for part in "bin", "lib", "libexec":
        shutil.copytree(BUILD / part, home / "vagus" / part, symlinks=True)
    cluster = Cluster(local, home / "state")
    began = int(time.time())
    cluster.up("--step", 1, "--monitor-user", "root")
    path = cluster.folder / "rrds/vagus/n/cpu_num.rrd"
    wait_for(lambda: cluster.vagus("flush") and path.exists(), "history")
    cluster.supervisor.stop()
    history = rows(path, began, began + 999)
    assert history and path.stat().st_uid == 0

    cluster.folder.chmod(mode)
    plugin = home / "plugins/who"
    plugin.parent.mkdir()
    plugin.write_text('#!/bin/sh\necho "plugin_user $(id -u)"\n')
    plugin.chmod(0o755)
    (cluster.folder / "gmond.conf.d").mkdir()
    (cluster.folder / "gmond.conf.d/site.conf").write_text(
        f'globals {{ plugin_dir = "{plugin.parent}" }}\n')
    up = start_ready(local, home / "vagus/bin/vagus", "up", "--dir", cluster.folder, "--name", "n",
                     "--step", 1, "--show-commands", cwd=home)
    assert powers("gmetad") == powers("gmond") == ({monitor.pw_uid}, {0})
    wait_for(lambda: value("plugin_user") == str(monitor.pw_uid), "the plugin")
    wait_for(lambda: cluster.vagus("flush") and path.with_name("plugin_user.rrd").exists()
             and history.items() < rows(path, began, began + 999).items(), "history to go on")
    assert fetch("graph.php?g=load_report").startswith(b"\x89PNG")

    job = User(cluster, tmp_path).submit("echo secret")
    cluster.vagus("wait")
    assert json.loads(fetch(f"api/v1/job?job={job}"))["command"] == "echo secret"
    assert json.loads(fetch(f"api/v1/output?job={job}&task=1"))["output"] == "secret\n"
    verdicts = {finding["check"]: finding["verdict"]
                for finding in json.loads(cluster.vagus("doctor", "--json", check=False).stdout)}
    assert verdicts["gmetad"] == verdicts["dashboard"] == "ok"

    (cluster.folder / "gmetad.conf.d").mkdir()
    (cluster.folder / "gmetad.conf.d/site.conf").write_text('alert added "cpu_num > 0"\n')
    cluster.vagus("reload")
    wait_for(lambda: "added" in cluster.vagus("alerts").stdout, "the new rule to fire")

    os.kill(*pids_of("gmond"), signal.SIGHUP)
    up.wait_for_log("reloaded the configuration")
    assert not re.search("Permission denied|cannot|error", up.log)


def test_roots_tasks_are_no_foreign_load(monitor, local, tmp_path):
    cluster = Cluster(local).up()
    with closing(User(cluster, tmp_path)) as user:
        user.submit("exec python3 -c 'import time; b = b\"x\" * 2**28; print(flush=True); "
                    "time.sleep(60)' >held")
        user.read_line("held")

        def own_kilobytes():
            parts = [value(f"node_mem_{name}") for name in ("total", "available", "foreign")]
            return all(parts) and float(parts[0]) - float(parts[1]) - float(parts[2])

        wait_for(lambda: own_kilobytes() > 2**17, "the task's memory to count as ours")


def test_only_gmetads_own_files_change_hands(monitor, local, tmp_path):
    cluster = Cluster(local)
    rrds, linked, apart = cluster.folder / "rrds", tmp_path / "linked", tmp_path / "apart"
    for path in rrds / "c/h/m.rrd", rrds / "notes/todo", linked / "h/m.rrd", apart / "m.rrd":
        path.parent.mkdir(parents=True)
        path.touch()
    (rrds / "linked").symlink_to(linked)
    cluster.up("--nodes", 0).supervisor.stop()
    assert {path.stat().st_uid for path in (rrds, rrds / "c/h", rrds / "c/h/m.rrd", linked / "h",
                                            linked / "h/m.rrd")} == {monitor.pw_uid}

    # From now on gmetad's user can make links there, so they are not followed.
    (rrds / "apart").symlink_to(apart)
    os.link(apart / "m.rrd", rrds / "c/h/hard.rrd")
    cluster.up("--nodes", 0)
    assert {path.stat().st_uid for path in (rrds / "notes", rrds / "notes/todo", apart,
                                            apart / "m.rrd")} == {0}


@pytest.mark.parametrize("addition", ["", "http_show_commands on"])
def test_gmetads_user_reads_commands_only_if_they_are_to_be_shown(monitor, local, addition):
    cluster = Cluster(local)
    (cluster.folder / "gmetad.conf.d").mkdir(parents=True)
    (cluster.folder / "gmetad.conf.d/site.conf").write_text(addition)
    job = cluster.up("--nodes", 0).vagus("submit", "echo secret").stdout.strip()
    program = shutil.copy(BIN / "vagus", local.folder)

    def as_monitor(*arguments):
        return subprocess.run([program, *arguments], env=cluster.environment, text=True,
                              user=monitor.pw_uid, capture_output=True, cwd="/", check=False)

    listing = as_monitor("jobs", "--json")
    assert listing.returncode == 0 and ("secret" in listing.stdout) == bool(addition)
    assert "belongs to root" in as_monitor("cancel", job).stderr


def test_the_packaged_dispatcher_lets_gmetads_user_read(monitor, local):
    unit = (SOURCE / "packaging/systemd/vagus-dispatcher.service.in").read_text()
    packaged = (SOURCE / "packaging/etc/ganglia/gmetad.conf").read_text()
    assert re.findall(r"--reader (\w+)", unit) == re.findall(r'setuid_username "(\w+)"', packaged)

    cluster = Cluster(local)
    cluster.start_dispatcher("--reader", monitor.pw_name, metrics=False)
    cluster.start_worker("n")
    cluster.vagus("run", "echo", ":::", "secret")
    config = local.folder / "gmetad.conf"
    config.write_text(f"""
        listen "vagus" 127.0.0.1:8656
        write_rrds off
        setuid_username "{monitor.pw_name}"
        http_listen 127.0.0.1
        http_show_commands on
        dispatcher_socket "{cluster.folder}/control.sock"
    """)
    start_ready(local, "gmetad", "--foreground", "-c", config)
    assert json.loads(fetch("api/v1/job?job=1"))["command"].startswith("echo")
    assert json.loads(fetch("api/v1/output?job=1&task=1"))["output"] == "secret\n"
