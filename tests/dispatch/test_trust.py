"""What two real users can and cannot do to each other, on the head and through nodes."""
import os
import shutil

import pytest

from harness.cluster import start_ready
from harness.paths import BIN
from harness.user import User, held
from people import NUMBERS


@pytest.fixture
def running(cluster):
    cluster.start_dispatcher("--submit-host", "login")
    cluster.start_worker("a", slots=2)


def test_a_task_has_the_ids_and_groups_of_its_user_and_no_way_back(running, users):
    first, second = users
    code = "id -un; id -Gn; grep -E '^(Uid|CapPrm)' /proc/self/status | xargs; ls /proc/self/fd #"
    number = NUMBERS["first"]
    assert first.lines("run", code, ":::", 1) == [
        "first", "first shared", f"Uid: {number} {number} {number} {number} CapPrm: {0:016}",
        *"0123"]
    assert second.lines("run", code, ":::", 1)[:2] == ["second", "second"]


def test_root_enters_no_folder_on_behalf_of_a_user(running, users, tmp_path):
    (tmp_path / "closed" / "open").mkdir(parents=True)
    (tmp_path / "closed").chmod(0o700)
    result = users[0]("run", "--workdir", tmp_path / "closed" / "open", "pwd #", ":::", 1, status=2)
    assert "Permission denied" in result.stderr and not result.stdout


def test_a_user_sees_and_touches_only_own_jobs(running, user, users):
    first, second = users
    job = first.submit(f"TOKEN=hidden; echo hidden output; {held()}")
    first.running(1)

    for command in ["logs"], ["attach"], ["cancel"], ["kill"]:
        assert "belongs to first" in second(*command, job, status=2).stderr
    for command in ["jobs"], ["jobs", job, "--tasks"], ["ps"], ["why", job], ["why", f"{job}.1"]:
        assert "hidden" not in second(*command, "--json").stdout
    assert second.json("ps")[0]["user"] == "first"
    assert "hidden" in first.json("ps")[0]["command"] == user.json("ps")[0]["command"]
    assert first.json("jobs", job)["state"] == "running"
    user("cancel", job)


def test_only_the_administrator_drains_or_revokes(running, cluster, users):
    for command in ["drain"], ["resume"], ["key", "--revoke"]:
        assert "is for root" in users[0](*command, "a", status=2).stderr
    assert "Permission denied" in users[0]("key", "a", status=2).stderr
    assert cluster.nodes()["a"]["state"] == "up"


def test_the_state_folder_shows_users_nothing(running, cluster, users):
    first, second = users
    first("run", "echo hidden", ":::", 1)
    first("submit", "--wait", input="#!/bin/sh\necho hidden\n")
    search = cluster.host.run(*second.cluster.entrance, "grep", "-rlE", "hidden|vagus-cluster-key",
                              cluster.folder, check=False)
    assert not search.stdout and "Permission denied" in search.stderr


def test_scripts_and_staged_files_on_a_node_are_private(running, cluster, users):
    first, second = users
    first.submit(input=f"#!/bin/sh\necho $0 > where\n{held()}\n")
    script = first.read_line("where")
    assert cluster.host.run(*first.cluster.entrance, "cat", script).stdout.startswith("#!")
    assert cluster.host.run(*second.cluster.entrance, "cat", script, check=False).returncode == 1


def test_a_worker_that_is_not_root_runs_only_its_own_users_tasks(cluster, user, users, tmp_path):
    first, second = users
    cluster.start_dispatcher()
    shutil.chown(cluster.node_key("own"), "first")
    start_ready(cluster.host, *first.cluster.entrance, first.cluster.programs / "vagus-worker",
                "--dir", tmp_path / "own", "--head", cluster.address, "--key",
                cluster.node_key("own"))
    assert first.lines("run", "id -un #", ":::", 1) == ["first"]
    for other in second, user:
        assert "for first only" in other("run", "true", ":::", 1, status=2).stderr


def test_root_runs_nothing_unless_the_worker_allows_it(cluster, user, users):
    cluster.start_dispatcher()
    start_ready(cluster.host, BIN / "vagus-worker", "--dir", cluster.node_folder("a"),
                "--head", cluster.address, "--key", cluster.node_key("a"))
    assert "--allow-root" in user("run", "true", ":::", 1, status=2).stderr
    assert users[0].lines("run", "id -un #", ":::", 1) == ["first"]


def test_only_a_submit_host_vouches_for_its_users(running, cluster, users, tmp_path):
    cluster.start_worker("login", slots=0)
    on_login = User(users[0].cluster.at("login"), tmp_path)
    on_node = User(users[0].cluster.at("a"), tmp_path)

    assert on_login.lines("run", "echo $VAGUS_NODE $(id -un) #", ":::", 1) == ["a first"]
    job = on_login.submit(f"{held()} # hidden")
    for command in ["submit", "true"], ["cancel", job], ["logs", job]:
        assert "not a submit host" in on_node(*command, status=2).stderr
    assert on_node.json("jobs", job)["command"] is None

    root_on_login = {**os.environ, "VAGUS_DIR": str(cluster.node_folder("login"))}
    drain = cluster.host.run(BIN / "vagus", "drain", "a", env=root_on_login, check=False)
    assert "on the head" in drain.stderr
