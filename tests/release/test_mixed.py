"""The released client and the released worker under the present head, apart and together."""
import signal
import subprocess
from typing import NamedTuple

import pytest

from harness.user import User, held, is_alive
from harness.waiting import wait_for


class Mix(NamedTuple):
    client: str
    workers: str
    typed_on: str  # from a node, the client's frames go through its worker's tunnel


MIXES = [Mix("released", "present", "head"), Mix("released", "present", "node"),
         Mix("present", "released", "head"), Mix("present", "released", "node"),
         Mix("released", "released", "node")]


class Head:
    def __init__(self, cluster):
        self.cluster = cluster
        self.start()

    def start(self):
        self.daemon = self.cluster.start_dispatcher("--submit-host", "a", metrics=False)

    def restart(self):
        self.cluster.vagus("resume", "a")  # returns once all before it is durable
        self.daemon.stop(signal.SIGKILL)
        self.start()
        for name in "ab":
            self.cluster.wait_for_node(name, lambda node: node["state"] == "up", "to be back")


@pytest.fixture
def head(present):
    return Head(present)


@pytest.fixture(params=MIXES, ids=lambda mix: "{} client, {} workers, on a {}".format(*mix))
def user(request, head, present, released, tmp_path):
    """The nodes are a and b, with two slots each."""
    mix, versions = request.param, {"present": present, "released": released}
    for name in "ab":
        versions[mix.workers].start_worker(name, None, "--resource", "gpu=1", slots=2)
    typist = present.using(versions[mix.client].programs)
    if mix.typed_on == "node":
        typist.folder = present.node_folder("a")
    return User(typist, tmp_path)


def test_run_gives_tasks_what_they_need_and_reports_how_they_end(user):
    assert user.lines("run", "-k", "echo {#} {} $WORD", ":::", *range(300), env={"WORD": "w"}) == \
        [f"{number + 1} {number} w" for number in range(300)]
    assert user.lines("run", "--nodes", "b", "--cpus", 2, "--use", "gpu=1", "-N0",
                      "echo $VAGUS_NODE $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES $PWD", ":::", 1) == \
        [f"b 2 0 {user.folder}"]
    assert user.lines("run", "seq", ":::", 400_000) == [str(n) for n in range(1, 400_001)]

    failed = user("run", "--retries", 1, "echo said {} >&2; exit {}", ":::", 0, 3, status=1)
    assert "said 3\n" in failed.stderr and "exit code 3" in failed.stderr
    assert [(each["task"], each["state"]) for each in user.json("jobs", "--tasks")["attempts"]
            if each["state"] != "succeeded"] == [(2, "retried"), (2, "failed")]
    assert "time limit" in user("run", "--timeout", 0.1, "sleep", ":::", 600, status=1).stderr
    assert "nowhere" in user("run", "--workdir", "/nowhere", "true", ":::", 1, status=2).stderr


def test_the_queue_with_live_output_and_staged_files(user):
    first = user.submit("--name", "first", f"echo early; {held()}; echo late >&2")
    (user.folder / "input").write_text("staged\n" * 300_000)
    second = user.submit("--after", first, "--stage", "input", "--array", "4,6%1",
                         "echo {} $(wc -l < input)")
    (user.folder / "input").unlink()
    wait_for(lambda: user.lines("logs", first) == ["early"], "the output so far")
    assert [(job["id"], job["state"]) for job in user.json("jobs")] == [
        (second, "waiting"), (first, "running")]
    assert user.lines("jobs", "--mine")[2].split()[2:4] == ["first", "running"]
    assert str(first) in user("why", second).stdout
    user("wait", "--timeout", 0.1, status=124)

    follower = user.start("logs", "-f", first)
    follower.wait_for_log("early")
    user.open()
    user("wait")
    assert follower.wait() == 0 and follower.log == "early\nlate\n"
    assert user.lines("attach", "-k") == ["4 300000", "6 300000"]
    assert user.lines("logs", f"{second}.6") == ["6 300000"]
    assert "there is no job 99" in user("logs", 99, status=2).stderr


def test_signals_and_cancels_reach_tasks(user):
    job = user.submit("--array", "1-3",
                      f"trap 'echo {{}} heard' USR1; echo $$ > pid.{{}}; {held()}")
    pids = [int(user.read_line(f"pid.{task}")) for task in (1, 2, 3)]
    user.running(3)
    user("kill", "-s", "USR1", f"{job}.2")
    wait_for(lambda: user.lines("logs", job) == ["2 heard"], "the signal")
    user("cancel", f"{job}.1")
    wait_for(lambda: [is_alive(pid) for pid in pids] == [False, True, True], "one task to go")

    behind = user.submit("--after", job, "true")
    user("cancel", "--all")
    user("wait", job, behind, status=1)
    assert not any(map(is_alive, pids))

    client = user.start("run", f"{held()} #", ":::", 1)
    user.running(1)
    assert client.stop(signal.SIGINT) == -signal.SIGINT
    assert [job["state"] for job in user.json("jobs", "--all")] == ["cancelled"] * 3


def test_exec_and_launch(user):
    assert sorted(user.lines("exec", "echo $VAGUS_NODE")) == ["a: a", "b: b"]
    assert sorted(user.lines("launch", "-n", 4, "printenv", "VAGUS_NODE")) == list("aabb")
    assert "room for 5" in user("launch", "-n", 5, "true", status=2).stderr


def test_all_go_on_over_a_restart_of_the_head(head, user):
    job = user.submit(f"echo early; {held()}; echo late")
    follower = user.start("logs", "-f", job)
    follower.wait_for_log("early")
    output = user.folder / "output"
    code = f"echo {{}} >> started; [ {{}} = 1 ] || {held()}; echo {{}}"
    with open(output, "wb") as file:
        client = user.start("run", "-k", code, stdin=subprocess.PIPE, stdout=file)
    client.process.stdin.write(b"1\n2\n")
    client.process.stdin.flush()
    wait_for(lambda: output.read_text() == "1\n", "the first result")
    user.running(2)

    head.restart()
    user.open()
    client.process.communicate(b"3\n", timeout=30)
    assert client.wait() == 0 and output.read_text() == "1\n2\n3\n"
    assert sorted((user.folder / "started").read_text().split()) == list("123")
    assert follower.wait() == 0
    assert [line for line in follower.log.splitlines() if not line.startswith("vagus")] == [
        "early", "late"]


def test_the_released_client_administers(head, present, released, tmp_path):
    admin = User(released, tmp_path)
    present.start_worker("a")
    admin("drain", "--wait", "--reason", "new fan", "a")
    assert [(node["state"], node["reason"]) for node in admin.json("nodes")] == [
        ("drained", "new fan")]
    admin("resume", "a")
    assert admin.lines("hostfile") == present.vagus("hostfile").stdout.splitlines() != []
    admin("key", "--revoke", "a")
    assert present.nodes()["a"]["state"] == "revoked"


def test_a_job_is_steered_while_either_version_runs_and_follows_it(user, present, head):
    admin = User(present, user.folder)
    job = user.submit("--nodes", "a", "-j1", "--array", "1-2",
                      held() + "; echo $VAGUS_NODE; test {} = 1")
    follower = admin.submit("--array", "1-2", "--after-each", job, "--exclusive", "echo {}")
    user.running(1)
    admin("hold", job)
    admin("modify", "--nodes", "b", "--timeout", "1h", job)
    head.restart()
    admin("release", job)
    user.open()
    user("wait", job, follower, status=1)
    assert (user.lines("logs", job), user.lines("logs", follower)) == (["a", "b"], ["1"])
    stderr = user("exec", "--nodes", "a", "--workdir", "/missing", "true", status=1).stderr
    assert "/missing" in stderr and "left out" not in stderr
