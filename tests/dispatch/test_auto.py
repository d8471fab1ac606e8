"""--auto: tasks take the slots that they use, the longest go first, and starved ones move."""
import signal

import pytest

from harness.paths import BUILD
from harness.user import held
from harness.waiting import wait_for
from jobs import compact_the_journal

MIMIC = BUILD / "tests/bin/mimic"
SPIN = "until [ -e go ]; do :; done"


def test_tasks_that_wait_share_a_slot_but_only_under_auto(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    job = user.submit("--auto", "--array", "1-12", "sleep 100 #")
    tasks = user.running(12)
    assert sum(task["slots"] for task in tasks) <= 1.5
    assert "slots, going by" in user("why", job).stdout
    user("cancel", job)

    job = user.submit("--array", "1-12", "sleep 100 #")
    wait_for(lambda: [task["seconds"] > 1 for task in user.json("ps")] == [True], "one to age")


def test_another_user_gets_a_whole_slot_back(cluster, user, users):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    users[0].submit("--auto", "--array", "1-100000", "sleep 0.3 #")
    wait_for(lambda: len(user.json("ps")) > 4, "tasks to share the slot")
    assert users[1].lines("run", "echo", ":::", "served") == ["served"]


def test_a_task_with_four_busy_threads_takes_four_slots(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", slots=4)
    user.submit("--auto", f"{MIMIC} 20 4 0")
    wait_for(lambda: [task["slots"] for task in user.json("ps")] == [4], "four slots")
    assert user.json("jobs", user.submit("true"))["state"] == "waiting"


def test_the_largest_files_go_first_and_k_keeps_the_order(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    sizes = {"small": 10, "huge": 100_000, "tiny": 1, "large": 1000}
    for name, size in sizes.items():
        (user.folder / name).write_bytes(bytes(size))
    printed = user.lines("run", "--auto", "-j1", "-k", "echo {} | tee -a order", ":::", *sizes)
    assert printed == list(sizes)
    assert (user.folder / "order").read_text().split() == ["huge", "large", "small", "tiny"]


def test_so_do_tasks_that_were_long_last_time(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    lengths = ["0.1", "1.5", "0.7"]
    for _ in range(2):
        user("run", "--auto", "-j1", "echo {} >>order; sleep {}", ":::", *lengths)
    assert (user.folder / "order").read_text().split() == [*lengths, "1.5", "0.7", "0.1"]
    assert "its last run with the same arguments" in user("why", "2.1").stdout


def test_what_was_learnt_outlasts_a_compaction_and_a_crash(cluster, user):
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    run = ["run", "--auto", "-j1", "--name", "align"]
    command = f"echo {{}} >>order; {MIMIC} {{}} 0.1 60M"
    user(*run, command, ":::", "0.2", "1.2")
    compact_the_journal(cluster, user)
    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    cluster.wait_for_node("a", lambda a: a["state"] == "up", "to be back")

    job = user.submit("--wait", "--name", "align", "true")
    assert user.json("jobs", "--tasks", job)["attempts"][0]["expected_memory"] >= 60 << 20
    user(*run, command, ":::", "0.2", "1.2")
    assert (user.folder / "order").read_text().split() == ["0.2", "1.2", "1.2", "0.2"]


@pytest.fixture
def loaded(cgroup, cluster, user):
    """The node `loaded` has the only slot at first. Calling it brings the load and a spare node."""
    group = cgroup(cores=0.2)
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("loaded", cgroup=group)

    def bring_load():
        for _ in range(3):
            cluster.host.start(MIMIC, 10, 1, 0, cgroup=group)
        cluster.start_worker("spare")

    return bring_load


def test_a_starved_task_saves_its_state_and_moves(loaded, user):
    job = user.submit("--auto", "--signal", "USR1@20", input=f"""#!/bin/sh
        [ $VAGUS_ATTEMPT = 1 ] || exec echo $VAGUS_NODE $(cat state)
        trap 'echo saved >state; exit 0' USR1
        echo >ready
        {SPIN}""")
    user.read_line("ready")
    loaded()
    user("wait", job, timeout=60)
    assert user.lines("logs", job) == ["spare saved"]
    assert "moved to another node, since load on its node starved it of CPU" in \
        user("why", f"{job}.1").stdout
    assert "1 attempt moved away from a busy node" in user("jobs", job).stdout


def test_without_auto_it_stays_and_is_named(loaded, user):
    job = user.submit(SPIN)
    user.running(1)
    loaded()
    wait_for(lambda: "starved" in user("ps").stdout, "ps to name it")
    assert "is starved on loaded" in user("why", job).stdout
    user.open()
    user("wait", job)
    assert user.json("jobs", job)["retried"] == 0


def test_a_desktop_pauses_its_tasks_for_its_owner_and_then_they_move(cgroup, cluster, user):
    group = cgroup(cores=0.2)
    cluster.start_gmetad()
    cluster.start_dispatcher()
    cluster.start_worker("desk", None, "--yield=1s", slots=2, cgroup=group)
    cluster.start_gmond("desk", cgroup=group)
    moving, staying = (user.submit(*options, f"{held()}; echo $VAGUS_NODE")
                       for options in [(), ("--no-rerun",)])
    user.running(2)

    owner = cluster.host.start(MIMIC, 20, 1, 0, cgroup=group)
    cluster.wait_for_node("desk", lambda node: node["state"] == "paused", "to pause")
    cluster.start_worker("spare")
    wait_for(lambda: [task["node"] for task in user.json("ps", moving)] == ["spare"], "the move")
    user.open()
    user("wait", moving)
    assert " paused " in user("ps", staying).stdout
    assert "is paused" in user("why", staying).stdout

    owner.stop()
    user("wait", staying)
    assert [user.lines("logs", job) for job in (moving, staying)] == [["spare"], ["desk"]]
