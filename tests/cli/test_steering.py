"""Holds, times to begin, dependencies, changes, retries, whole nodes and notifications."""
import email
import os
import signal
import time

import pytest

from harness.cluster import Cluster
from harness.user import User, held
from harness.waiting import wait_for


@pytest.fixture
def cluster(local):
    """The nodes a and b, with two slots each."""
    cluster = Cluster(local)
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    cluster.workers = {name: cluster.start_worker(name, slots=2) for name in "ab"}
    return cluster


@pytest.fixture
def user(cluster, tmp_path):
    return User(cluster, tmp_path)


def restart(cluster):
    cluster.dispatcher.stop(signal.SIGKILL)
    cluster.dispatcher = cluster.start_dispatcher(metrics=False)
    for name in "ab":
        cluster.wait_for_node(name, lambda node: node["connected"] is not None, "to be back")


def wait_until(user, job, **wanted):
    wait_for(lambda: wanted.items() <= user.json("jobs", job).items(), f"job {job}: {wanted}")


def wait_for_history(user):
    """Returns once the jobs that have ended are in the history alone."""
    job = user.submit("--wait", "echo")
    user("logs", "--delete", job)


def test_a_hold_stops_new_tasks_and_outlasts_a_restart(cluster, user):
    early = user.submit("--hold", "echo early")
    job = user.submit("--array", "1-6", held())
    user.running(4)
    user("hold", job)
    user.open()
    wait_until(user, job, succeeded=4)
    restart(cluster)
    user("run", "true", ":::", *range(8))
    for each in early, job:
        wait_until(user, each, held="owner", running=0)
        assert f"held until `vagus release {each}`" in user("why", each).stdout
    assert user.json("jobs", job)["waiting"] == 2

    user("release", early, job)
    user("wait", early, job)
    assert "needs a cluster" in user("run", "--local", "--hold", "true", ":::", 1, status=2).stderr
    assert "has ended" in user("hold", job, status=2).stderr


def test_users_steer_only_their_own_jobs(user, users):
    first, second = users
    job = first.submit("--hold", "true")
    for command in ["hold"], ["release"], ["modify", "--priority", 1]:
        assert "belongs to first" in second(*command, job, status=2).stderr
    user("hold", job)
    for command in "hold", "release":
        assert "held by an administrator" in first(command, job, status=2).stderr
    user("release", job)
    first("wait", job)


def test_a_job_begins_at_its_time(cluster, user):
    distant = user.submit("--begin", "now+2hours", "true")
    submitted = time.time()
    soon = user.submit("--begin", "+2s", "true")
    restart(cluster)
    user("wait", soon)
    assert user.json("jobs", soon)["started"] >= submitted + 2
    assert "it is to begin in " in user.json("jobs", distant)["reason"]
    user("modify", "--begin", "now", distant)
    user("wait", distant)
    assert "is no time" in user("submit", "--begin", "16", "true", status=2).stderr


@pytest.mark.parametrize("ending", ["success", "failure", "cancel"])
@pytest.mark.parametrize("archived", [False, True])
def test_dependencies_go_by_the_outcome(cluster, user, ending, archived):
    first = user.submit("--hold", "false" if ending == "failure" else "true")

    def end():
        user("cancel" if ending == "cancel" else "release", first)
        user("wait", first, status=int(ending != "success"))

    if archived:
        end()
        wait_for_history(user)
    later = {option: user.submit(option, first, "true")
             for option in ("--after", "--after-any", "--after-failure")}
    if not archived:
        restart(cluster)
        assert f"comes after job {first}" in user("why", later["--after-failure"]).stdout
        end()
    user("wait", later["--after-any"])
    user("wait", later["--after"], status=0 if ending == "success" else 2)
    user("wait", later["--after-failure"], status=2 if ending == "success" else 0)
    assert user.json("jobs", later["--after-any"])["after_any"] == [first]


def test_arrays_follow_each_other_task_by_task(cluster, user):
    first = user.submit("--array", "0-2", held("go{}") + "; test {} != 1")
    second = user.submit("--array", "0-3", "--after-each", first, "echo {}")
    user.running(3)
    user.open("go2")
    wait_until(user, second, succeeded=1)
    assert f"task by task after job {first}" in user("why", f"{second}.0").stdout
    user.open("go1")
    wait_until(user, second, failed=1)
    restart(cluster)
    wait_until(user, second, succeeded=1, failed=1, waiting=2)
    user.open("go0")
    user("wait", second, status=1)
    assert user.lines("logs", second) == ["2", "0"]
    assert "comes after did not succeed" in user("why", f"{second}.3").stdout

    wait_for_history(user)
    third = user.submit("--hold", "--array", "0-3", "--after-each", first, "echo {}")
    restart(cluster)
    user("release", third)
    user("wait", third, status=1)
    assert sorted(user.lines("logs", third)) == ["0", "2"]


def test_a_followed_job_is_remembered_until_its_follower_ends(cluster, user):
    first = user.submit("--array", "1-2", held() + "; test {} = 1")
    gate = user.submit("--hold", "true")
    second = user.submit("--array", "1-2", "--after", gate, "--after-each", first, "echo {}")
    user.open()
    user("wait", first, status=1)
    wait_for_history(user)
    restart(cluster)
    user("release", gate)
    user("wait", second, status=1)
    assert user.lines("logs", second) == ["1"]
    user("logs", "--delete", first)


def test_modify_reorders_and_moves_waiting_work(cluster, user):
    user("drain", "b")
    user.submit("--cpus", 2, held())
    user.running(1)
    jobs = [user.submit("--cpus", 2, f"echo {name} >>order") for name in "xyz"]
    user("modify", "--priority", 5, jobs[2])
    user("modify", "--priority", -1, jobs[0])
    restart(cluster)
    user.open()
    user("wait")
    assert (user.folder / "order").read_text().split() == ["z", "y", "x"]

    user("resume", "b")
    job = user.submit("--nodes", "a", "-j1", "--array", "1-3",
                      "echo $VAGUS_NODE; " + held("again"))
    user.running(1)
    assert "--cpus cannot change" in user("modify", "--cpus", 2, job, status=2).stderr
    user("modify", "--anywhere", "--exclude", "a", "-j", 0, job)
    user.running(3)
    user.open("again")
    user("wait", job)
    assert sorted(user.lines("logs", job)) == ["a", "b", "b"]
    wait_for_history(user)
    details = user.json("jobs", job)
    assert (details["only_nodes"], details["excluded"]) == ([], ["a"])


def test_modify_refuses_what_submit_would(user):
    job = user.submit("--hold", "--timeout", "1m", "echo $OMP_NUM_THREADS")
    user("limit", "--time", "1h")
    before = user.json("jobs", job)
    for options, message in [(("--cpus", 3), "a task takes 3"), (("--nodes", "c"), "no node c"),
                             (("--timeout", "2h"), "has a cap"), ((), "what to change"),
                             (("--priority", 1, "--require", "a<b"), "is not a label")]:
        assert message in user("modify", *options, job, status=2).stderr
    assert user.json("jobs", job) == before
    user("modify", "--cpus", 2, job)
    user("release", job)
    user("wait", job)
    assert user.lines("logs", job) == ["2"]


def test_a_new_time_limit_holds_for_running_tasks(cluster, user):
    longer = user.submit("--timeout", 3, "--nodes", "a", held())
    user.running(1)
    user("modify", "--timeout", "1h", longer)
    shorter = user.submit("--nodes", "b", held())
    user.running(2)
    cluster.workers["b"].send(signal.SIGSTOP)
    cluster.dispatcher.stop(signal.SIGKILL)
    cluster.start_dispatcher(metrics=False)
    user("modify", "--timeout", 4, shorter)
    cluster.workers["b"].send(signal.SIGCONT)
    user("wait", shorter, status=1)
    assert "time limit" in user("why", f"{shorter}.1").stdout
    user.open()
    user("wait", longer)


def test_no_more_time_in_room_that_another_user_waits_for(user, users):
    first, second = users
    job = first.submit("--nodes", "a", "--timeout", "1m", held())
    first.running(1)
    wide = second.submit("--nodes", "a", "--cpus", 2, "true")
    first("run", "--nodes", "b", "true", ":::", 1)
    wait_for(lambda: "being cleared" in second.json("jobs", wide)["reason"], "a claim")
    assert "only an administrator" in first("modify", "--timeout", "1h", job, status=2).stderr
    first("modify", "--timeout", "50s", job)
    user("modify", "--timeout", "1h", job)


def test_retry_runs_only_what_did_not_succeed(cluster, user):
    script = user.folder / "job.sh"
    script.write_text('#!/bin/sh\n[ "$1" = good -o -e mended ] && echo "$VAGUS_TASK $1"\n')
    job = user.submit("--hold", "-j1", "--halt", "soon,fail=1", "--exclude", "b", "job.sh",
                      ":::", "good", "it's $bad", "unrun")
    assert "has not ended" in user("retry", job, status=2).stderr
    user("release", job)
    user("wait", job, status=1)
    script.unlink()
    wait_for_history(user)
    restart(cluster)
    user.open("mended")

    again = int(user("retry", "--wait", "--exclude", "a", job, cwd="/").stdout)
    assert user.lines("logs", again) == ["2 it's $bad", "3 unrun"]
    assert [node["name"] for node in user.json("jobs", again)["nodes"]] == ["b"]
    result = user("retry", again)
    assert result.stdout == "" and "has succeeded" in result.stderr


def test_retry_stages_anew_and_takes_many_tasks(user):
    (user.folder / "least").write_text("1000\n")
    user("run", "--stage", "least", "read n <least; test {} -gt $n", ":::", *range(1200), status=1)
    (user.folder / "least").write_text("-1\n")
    again = int(user("retry", "--wait", user.json("jobs", "--all")[0]["id"]).stdout)
    details = user.json("jobs", again)
    assert (details["succeeded"], details["staged"]) == (1001, ["least"])


def test_nobody_retries_another_users_job(user, users):
    first, second = users
    job = first.submit("--wait", "false", status=1)
    for other in user, second:
        assert "belongs to first" in other("retry", job, status=2).stderr


def test_an_exclusive_task_has_its_node_to_itself(cluster, user):
    user.submit("--nodes", "a", held("small"))
    user.running(1)
    whole = user.submit("--exclusive", "--array", "1-2", held())
    assert [task["node"] for task in user.running(1, whole)] == ["b"]
    late = user.submit("--priority", -1, "true")
    wait_for(lambda: "a takes no task of it now: it is being cleared" in user("why", late).stdout,
             "a claim")
    user.open("small")
    user.running(2, whole)
    restart(cluster)
    assert [node["used"] for node in cluster.nodes().values()] == [2, 2]
    assert user.json("jobs", late)["state"] == "waiting"
    user.open()
    user("wait")
    user("limit", "--slots", 1)
    assert "over the user's cap" in user("submit", "--exclusive", "true", status=2).stderr


def test_exclusive_ranks_share_nodes_with_each_other_alone(cluster, user):
    ranks = user.start("launch", "-n", 3, "--exclusive", "sh", "-c", held())
    user.running(3)
    late = user.submit("true")
    assert [node["used"] for node in cluster.nodes().values()] == [2, 2]
    assert user.json("jobs", late)["state"] == "waiting"
    user.open()
    assert ranks.wait() == 0
    user("wait", late)


def test_a_command_notifies_once_as_the_jobs_user(cluster, users):
    first, second = users
    name = "$(touch hacked)'\"{}"
    code = 'echo "$(id -un) $VAGUS_NOTIFY_JOB $VAGUS_NOTIFY_STATE $VAGUS_NOTIFY_NAME" >>news'
    job = first.submit("--name", name, "--notify-command", code, "--notify-on", "ALL",
                       held() + "; false")
    first.read_line("news")
    assert second.json("jobs", job)["notify"] == \
        {"on": ["begin", "end", "fail"], "mail": None, "command": None}
    restart(cluster)
    first.open()
    first("wait", job, status=1)
    first("wait")
    first.submit("--wait", "--notify-command", code, "--notify-on", "fail", "true")
    first("wait")
    assert (first.folder / "news").read_text().splitlines() == \
        [f"first {job} running {name}", f"first {job} failed {name}"]
    assert not (first.folder / "hacked").exists()


def test_a_mail_keeps_the_jobs_name_out_of_its_headers(user):
    sendmail = user.folder / "sendmail"
    sendmail.write_text(f'#!/bin/sh\ncat >"{user.folder}/mail"\n')
    sendmail.chmod(0o755)
    failed = user.submit("--wait", "false", status=1)
    job = user.submit("--after", failed, "--name", "é\nBcc: x", "--notify", "ann@localhost",
                      "--notify-on", "begin,fail", "true",
                      env={"PATH": f"{user.folder}:{os.environ['PATH']}"})
    user("wait", job, status=2)
    user("wait")
    mail = email.message_from_bytes((user.folder / "mail").read_bytes())
    assert (mail["To"], mail["Bcc"]) == ("ann@localhost", None)
    assert mail["Subject"] == f"Vagus job {job} (???Bcc: x) cannot run"
    assert f"job {failed}, which it comes after" in mail.get_payload(decode=True).decode()
    for options, message in [(("--notify", "a\nBcc: x"), "not a list of mail addresses"),
                             (("--notify-on", "often"), "is not begin")]:
        assert message in user("submit", *options, "true", status=2).stderr


def test_exec_says_once_that_a_node_lacks_the_folder(user):
    [line] = user("exec", "--nodes", "a", "--workdir", "/missing", "true",
                  status=1).stderr.splitlines()[:-1]
    assert "failed on a (could not start: " in line and "/missing" in line
