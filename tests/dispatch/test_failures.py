"""Tasks that fail, or try to outlive their job, and output at its limits."""
import hashlib
import re
import signal
from pathlib import Path

from harness.paths import SANITIZED
from harness.user import held, is_alive
from harness.waiting import wait_for
from jobs import attempts, history, lines_of


def test_a_retry_waits_for_another_node(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", slots=4)
    cluster.start_worker("b")
    user.submit("--nodes", "b", held())
    user.running(1)
    client = user.start("run", "--retries", 1, "echo $VAGUS_NODE; [ $VAGUS_NODE = b ] #", ":::", 1)

    wait_for(lambda: "on which it failed" in cluster.vagus("why", "2.1", check=False).stdout,
             "the retry to wait")
    user.open()
    assert client.wait() == 0
    assert client.log == "b\n"
    assert history(user, 2) == [("a", "retried", "exit code 1"), ("b", "succeeded", "exit code 0")]


def test_retries_run_out_on_a_lone_node(cluster, user):
    cluster.start_dispatcher()
    cluster.start_worker("a")
    result = user("run", "--retries", 2, "echo >> tries; wc -l < tries; false", ":::", 1, status=1)
    assert result.stdout == "3\n"


def test_a_task_over_its_memory_says_so(real_root, cluster, user):
    cluster.start_dispatcher()
    cluster.start_worker("a")
    hog = "dd if=/dev/zero of=/dev/null count=1 status=none bs={}M"
    result = user("run", "--mem", "32M", hog, ":::", 8, 200, status=1)
    assert cluster.nodes()["a"]["memory_enforced"] and "out of memory" in result.stderr
    assert [each["outcome"] for each in attempts(user, 1)] == ["exit code 0", "out of memory"]
    for said in result.stderr, user("wait", 1, status=1).stderr, user("jobs", "--tasks", 1).stdout:
        assert re.search(r"out of memory[:;] it had reached (2[4-9]|3\d)M, and its --mem is 32M",
                         said)
    assert "asked for 32M, and 1 attempt ran out of memory" in user("jobs", 1).stdout


ESCAPES = """
    trap '' TERM
    setsid sh -c 'echo $$ >> pids; exec sleep 600' &
    (sh -c 'echo $$ >> pids; exec sleep 600' > /dev/null 2>&1 &)
    (setsid sh -c 'echo $$ >> pids; exec sleep 600' > /dev/null 2>&1 &)
    (env -i setsid sh -c 'echo $$ >> pids; exec sleep 600' &)
    echo $$ >> pids
    wait #"""


def start_escapes(user):
    job = user.submit(ESCAPES)
    wait_for(lambda: len(lines_of(user.folder / "pids")) == 5, "all processes to start")
    return job, lines_of(user.folder / "pids")


def test_cancel_ends_processes_that_left_the_session_or_ignore_it(cluster, user):
    cluster.start_dispatcher()
    cluster.start_worker("a")
    job, pids = start_escapes(user)
    user("cancel", job)
    user("wait", job, status=1)
    assert not [pid for pid in pids if is_alive(pid)]


def test_so_does_the_death_of_the_worker(cluster, user):
    cluster.start_dispatcher()
    worker = cluster.start_worker("a")
    _, pids = start_escapes(user)
    worker.stop(signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, pids)), "all processes to die")


def test_a_task_that_is_stopped_after_its_first_process_has_ended_still_ends(cluster, user):
    cluster.start_dispatcher("--output-quota", "1M")
    cluster.start_worker("a")
    job = user.submit("""trap '' TERM
        (while [ -e /proc/$$ ]; do sleep 0.01; done; head -c 2M /dev/zero; exec sleep 600) &
        echo $! > pid""")
    wait_for(lambda: user.json("jobs", job)["ended"], "the job to end")
    assert not is_alive(user.read_line("pid"))


def peak_mebibytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def test_large_output_waits_on_disk_for_a_client_that_does_not_read(cluster, user):
    daemons = [cluster.start_dispatcher(metrics=False), cluster.start_worker("a")]
    before = [peak_mebibytes(daemon.pid) for daemon in daemons]
    code = f"{held()}; head -c 100M /dev/urandom | tee output #"
    client = user.start("run", code, ":::", 1)
    user.running(1)
    client.send(signal.SIGSTOP)
    user.open()
    user("wait", 1)

    client.send(signal.SIGCONT)
    assert client.wait() == 0
    assert (hashlib.sha1(client.log_path.read_bytes()).digest()
            == hashlib.sha1((user.folder / "output").read_bytes()).digest())
    growth = [peak_mebibytes(daemon.pid) - old for daemon, old in zip(daemons, before)]
    assert SANITIZED or max(growth) < 16  # a sanitizer holds on to freed memory


def test_output_past_the_quota_fails_just_those_tasks(cluster, user):
    cluster.start_dispatcher("--output-quota", "1M")
    cluster.start_worker("a")
    result = user("run", "-k", "head -c {} /dev/zero", ":::", "600K", "600K", "2M", "1K", status=1)
    assert len(result.stdout) == 601 * 1024
    assert [each["state"] for each in attempts(user, 1)] == [
        "succeeded", "failed", "failed", "succeeded"]
    assert "quota" in result.stderr


def test_the_news_of_a_cancelled_job_counts_no_failure(cluster, user):
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("a", slots=1)
    job = user.submit("--array", "1-3", "--notify-command", 'echo "$VAGUS_NOTIFY_TEXT" >news',
                      "sleep 600 # {}")
    user.running(1)
    user("cancel", job)
    assert "Tasks: 0 succeeded, 0 failed, 1 cancelled, 2 not run." in user.read_line("news")
