"""A small disk under the head, which output or something else fills."""
import shutil
import signal
import subprocess

import pytest

from harness.user import held
from harness.waiting import wait_for
from jobs import history, lines_of, wait_for_job

MEBIBYTE = 1 << 20
NO_SPACE = "output not kept: No space left on device"


@pytest.fixture(autouse=True)
def small_disk(cluster):
    cluster.folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32M,mode=755", "tmpfs", cluster.folder],
                   check=True)
    yield
    subprocess.run(["umount", "--lazy", cluster.folder], check=True)


def wait_for_the_bytes_to_go(cluster):
    wait_for(lambda: shutil.disk_usage(cluster.folder).used < 4 * MEBIBYTE, "the bytes to go", 10)


def fill(cluster):
    cluster.host.run("dd", "if=/dev/zero", f"of={cluster.folder}/ballast", "bs=4k", "oflag=append",
                     "conv=notrunc", check=False)
    assert shutil.disk_usage(cluster.folder).free == 0


def test_a_task_that_prints_without_end_fails_alone(cluster, users):
    first, _ = users
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", slots=3)
    chatter = """until [ -e go ]; do
                     echo $((n += 1)) $(printf %01000d 0) | tee -a said.$VAGUS_JOB; sleep 0.01
                 done"""
    bystanders = {person.submit(chatter): person for person in users}
    first.running(2)

    flood = first.submit("yes")
    wait_for_job(first, flood, "to fail", state="failed")
    assert history(first, flood) == [("a", "failed", NO_SPACE)]
    wait_for_the_bytes_to_go(cluster)
    first.open()
    for job, person in bystanders.items():
        person("wait", job)
        assert len(person("run", "head -c {} /dev/zero", ":::", "1M").stdout) == MEBIBYTE

    dispatcher.stop()
    cluster.start_dispatcher(metrics=False)
    assert history(first, flood) == [("a", "failed", NO_SPACE)]
    for job, person in bystanders.items():
        assert person.lines("logs", job) == lines_of(person.folder / f"said.{job}")


def test_the_other_tasks_of_its_job_keep_their_output(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    job = user.submit("--array", "1-3", "[ {} != 2 ] || exec yes; echo kept {}")
    user("wait", job, status=1)
    assert [state for _, state, _ in history(user, job)] == ["succeeded", "failed", "succeeded"]
    wait_for_the_bytes_to_go(cluster)
    assert [line for line in user.lines("logs", job) if line != "y"] == ["kept 1", "kept 3"]


def test_output_that_comes_whole_and_has_no_room(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    result = user("run", "-k", "head -c {} /dev/zero", ":::", "1K", "40M", "1M", status=1)
    assert len(result.stdout) == 1024 + MEBIBYTE and NO_SPACE in result.stderr
    wait_for_the_bytes_to_go(cluster)


def test_many_jobs_of_one_user_leave_room_for_another(cluster, users):
    first, second = users
    cluster.start_dispatcher(metrics=False)
    jobs = [first.submit("head -c 2M /dev/zero") for _ in range(20)]
    cluster.start_worker("a")
    first("wait", *jobs, status=1)
    assert first.json("jobs", jobs[0])["state"] == "done"
    assert len(second("run", "head -c {} /dev/zero", ":::", "1M").stdout) == MEBIBYTE


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_restart_on_a_disk_that_is_full_to_the_last_byte(cluster, user, end):
    dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a")
    ended = user.submit("--wait", "echo early")
    running = user.submit(f"{held()}; echo late")
    user.running(1)
    waiting = user.submit("echo last")
    fill(cluster)
    dispatcher.stop(end)
    fill(cluster)

    cluster.start_dispatcher(metrics=False)
    assert [job["id"] for job in user.json("jobs", "--all")] == [waiting, running, ended]
    assert user.lines("logs", ended) == ["early"]
    cluster.wait_for_node("a", lambda a: a["state"] == "up", "to be back")

    (cluster.folder / "ballast").unlink()
    wait_for(lambda: cluster.vagus("submit", "true", check=False).returncode == 0, "room again")
    user.open()
    user("wait", running, waiting)
    assert [user.lines("logs", job) for job in (running, waiting)] == [["late"], ["last"]]
