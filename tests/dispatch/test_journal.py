"""The journal over time: compaction, a full disk, and one that an earlier release wrote."""
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import frames
from harness.paths import BIN
from harness.user import held
from harness.waiting import wait_for
from jobs import history

FIXTURES = Path(__file__).with_name("fixtures")


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def test_forgotten_jobs_leave_the_disk_and_the_others_stay(cluster, user):
    dispatcher = cluster.start_dispatcher("--keep", "0")
    cluster.start_worker("a", slots=2)
    cluster.start_worker("b")
    user("drain", "b")
    kept = user.submit(f"echo early; {held()}; echo late")
    user("run", "echo printed #", input=("x" * 50_000 + "\n") * 120)

    wait_for(lambda: [job["id"] for job in user.json("jobs", "--all")] == [kept], "one job to go")
    wait_for(lambda: bytes_in(cluster.folder / "jobs") < 100_000, "the journal to shrink")
    wait_for(lambda: [path.name for path in (cluster.folder / "spool").iterdir()] == [str(kept)],
             "the output to go")
    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher()
    user.open()
    user("wait", kept)
    assert user.lines("logs", kept) == ["early", "late"]
    cluster.wait_for_node("b", lambda b: b["state"] == "drained", "to be back")
    assert user.submit("true") == kept + 2


def test_a_farm_s_counts_do_not_flood_the_journal_and_the_last_are_kept(cluster, user):
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    run = user.start("launch", "-n", 1, "sh", "-c",
                     f"echo $VAGUS_SOCKET $VAGUS_TICKET >ticket; {held()}")
    path, ticket = user.read_line("ticket").split()
    before = bytes_in(cluster.folder / "jobs")
    leader = frames.Client(path)
    leader.send(frames.TICKET, frames.counted(ticket.encode() + b"\0"))
    for done in range(5001):
        leader.send(frames.FARM_COUNTS,
                    frames.counted(b"pull\0") + struct.pack(">5Q", 5000, 0, done, 0, 0))
    wait_for(lambda: user.json("jobs", 1)["succeeded"] == 5000, "the last counts")
    user.open()
    assert run.wait() == 0
    user.submit("--require", "absent>0", "true")  # returns once all is synced
    assert bytes_in(cluster.folder / "jobs") - before < 30_000
    dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    assert user.json("jobs", 1)["succeeded"] == 5000


def test_events_that_a_compaction_left_twice_count_once(cluster, user):
    dispatcher = cluster.start_dispatcher()
    cluster.start_worker("a")
    user("run", "--retries", 1, "echo {}; [ {} = 1 ]", ":::", 1, 2, status=1)
    live = user.submit(f"echo early; {held()}")
    wait_for(lambda: user.lines("logs", live), "some output")
    before = history(user, 1)
    dispatcher.stop()
    [segment] = (cluster.folder / "jobs").iterdir()
    number, mark = segment.name.split("-")
    shutil.copyfile(segment, segment.with_name(f"{int(number, 16) + 1:016x}-{mark}"))

    assert "damaged" not in cluster.start_dispatcher().log
    user.open()
    user("wait", live)
    assert history(user, 1) == before
    assert user.lines("logs", live) == ["early"]


def test_a_full_disk_refuses_new_jobs_and_loses_none(cluster, user):
    cluster.folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1M", "tmpfs", cluster.folder], check=True)
    try:
        dispatcher = cluster.start_dispatcher()
        cluster.start_worker("a")
        job = user.submit("--array", "1-100", held())
        cluster.host.run("dd", "if=/dev/zero", f"of={cluster.folder}/ballast", check=False)
        user.open()
        dispatcher.wait_for_log("No space left")
        assert "No space left" in user("submit", "true", status=2).stderr

        (cluster.folder / "ballast").unlink()
        dispatcher.wait_for_log("written again")
        user("wait", job)
        dispatcher.stop()
        cluster.start_dispatcher()
        assert user.json("jobs", job)["succeeded"] == 100
    finally:
        subprocess.run(["umount", "--lazy", cluster.folder], check=True)


def test_a_second_dispatcher_keeps_out_of_the_folder(cluster):
    first = cluster.start_dispatcher()
    result = cluster.host.run(BIN / "vagus-dispatcher", "--dir", cluster.folder,
                              "--listen", "127.0.0.1:0", check=False)
    assert result.returncode == 2
    assert str(cluster.folder) in result.stderr and str(first.pid) in result.stderr


def test_version_1_of_the_state_folder_opens_whole(cluster, user):
    shutil.copytree(FIXTURES / "state-1", cluster.folder)
    cluster.key.chmod(0o600)
    cluster.start_dispatcher("--keep", "1000w")

    assert cluster.vagus("key", "a").stdout == (FIXTURES / "a.key").read_text()
    assert [(job["id"], job["state"]) for job in user.json("jobs", "--all")] == [
        (4, "waiting"), (3, "cancelled"), (2, "done"), (1, "failed")]
    assert user("attach", 1, status=1).stdout == "out 0\nout 3\n"
    assert history(user, 1) == [("a", "succeeded", "exit code 0"), ("a", "retried", "exit code 3"),
                                ("a", "failed", "exit code 3")]
    assert user.lines("logs", 2) == ["live"]
    nodes = cluster.nodes()
    assert nodes["a"]["resources"] == {"gpu": {"total": 2, "used": 0}}
    assert nodes["stolen"]["state"] == "revoked"

    cluster.start_worker("b")
    user("wait", 4)
    assert user.lines("logs", 4) == ["staged 5", "staged 7"]


def test_version_2_of_the_state_folder_opens_whole(cluster, user):
    shutil.copytree(FIXTURES / "state-2", cluster.folder)
    cluster.start_dispatcher("--keep", "1000w", "--half-life", "1000w", metrics=False)

    assert [(job["id"], job["state"]) for job in user.json("jobs", "--all")] == [
        (3, "waiting"), (2, "done"), (1, "failed")]
    assert user("attach", 1, status=1).stdout == "out 0\nout 3\n"
    assert user.lines("logs", 2) == ["live"]
    [attempt] = user.json("jobs", "--tasks", 2)["attempts"]
    assert attempt["peak_memory"] > 30 << 20 and len(attempt["curve"]["memory"]) >= 3
    total = user.json("usage")["total"]
    assert total["peak_memory"] == attempt["peak_memory"] and total["gpu_seconds"] is None
    assert user.json("limit", "root")[0]["caps"]["slots"] == 5
    assert "root's jobs named fill" in user("why", 3).stdout

    cluster.start_worker("b")
    user("wait", 3)
    assert sorted(user.lines("logs", 3)) == ["waited 5", "waited 7"]  # --auto runs them together
