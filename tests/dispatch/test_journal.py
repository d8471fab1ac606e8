"""The journal over time: compaction, a full disk, and one that an earlier release wrote."""
import shutil
import signal
import subprocess
from pathlib import Path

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
