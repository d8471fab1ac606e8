"""The dispatcher is killed, or loses power, in the middle of things."""
import random
import signal
import subprocess

import pytest

from harness.power import Power
from harness.user import held
from harness.waiting import wait_for
from jobs import history, lines_of, wait_for_job


class Head:
    """A dispatcher whose machine can lose power."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.power = Power(cluster.folder)
        self.start()

    def start(self):
        self.daemon = self.cluster.start_dispatcher(entrance=self.power.entrance)

    def cut(self, chance=None):
        self.daemon.stop(signal.SIGKILL)
        self.power.cut(chance)

    def reboot(self, chance=None):
        self.cut(chance)
        self.start()


@pytest.fixture
def head(cluster):
    return Head(cluster)


def test_running_tasks_go_on_and_the_client_reconnects(head, cluster, user):
    cluster.start_worker("a", slots=2)
    code = f"echo {{}} >> started; {held()}; echo {{}}; touch ended.{{}}"
    with open(user.folder / "output", "wb") as output:
        client = user.start("run", "-k", code, ":::", *"12345", stdout=output)
    user.running(2)
    user("resume", "a")  # returns once all before it is durable

    head.cut()
    user.open()
    wait_for(lambda: len(list(user.folder.glob("ended.*"))) == 2, "tasks to end with no head")
    head.start()
    assert client.wait() == 0
    assert lines_of(user.folder / "output") == list("12345")
    assert sorted(lines_of(user.folder / "started")) == list("12345")


def test_a_job_is_safe_once_submit_returns(head, cluster, user):
    (user.folder / "input").write_text("staged\n")
    first = user.submit("--stage", "input", "--array", "1-3", "echo $(cat input) {}")
    second = user.submit("--after", first, "echo later")
    (user.folder / "input").unlink()
    head.reboot()

    cluster.start_worker("a")
    user("wait", first, second)
    assert user.lines("logs", first) == ["staged 1", "staged 2", "staged 3"]
    assert user.submit("true") == second + 1


def test_results_outlast_their_worker_and_the_power(head, cluster, user):
    worker = cluster.start_worker("a")
    user("run", "echo out {}; echo error {} >&2; [ {} != 2 ]", ":::", 1, 2, 3, status=1)
    before = user.json("jobs", "--tasks", 1)["attempts"]
    user("drain", "a")  # returns once all before it is durable
    worker.stop()
    head.reboot()

    result = user("attach", 1, status=1)
    assert result.stdout == "out 1\nout 2\nout 3\n" and "error 2\n" in result.stderr
    assert user.json("jobs", "--tasks", 1)["attempts"] == before


def test_live_output_is_neither_lost_nor_repeated(head, cluster, user):
    cluster.start_worker("a")
    job = user.submit(f"seq 1 30000; {held('1')}; seq 30001 60000; touch half; "
                      f"{held('2')}; echo end")
    wait_for(lambda: user.lines("logs", job)[-1:] == ["30000"], "the first part")
    with open(user.folder / "output", "wb") as output:
        follower = user.start("logs", "-f", job, stdout=output)
    wait_for(lambda: len(lines_of(user.folder / "output")) == 30000, "it to be followed")

    head.cut()
    user.open("1")
    wait_for((user.folder / "half").exists, "the second part")
    head.start()
    user.open("2")
    assert follower.wait() == 0
    expected = [*map(str, range(1, 60001)), "end"]
    assert lines_of(user.folder / "output") == user.lines("logs", job) == expected
    assert history(user, job) == [("a", "succeeded", "exit code 0")]


def test_input_goes_on_from_a_pipe(head, cluster, user):
    cluster.start_worker("a")
    with open(user.folder / "output", "wb") as output:
        client = user.start("run", "-k", "echo", stdin=subprocess.PIPE, stdout=output)
    for word in b"before\n", b"between\n":
        client.process.stdin.write(word)
        client.process.stdin.flush()
        wait_for(lambda: (user.folder / "output").read_bytes().endswith(word), "the result")
        head.reboot()
    client.process.communicate(b"after\n", timeout=30)
    assert client.wait() == 0
    assert lines_of(user.folder / "output") == ["before", "between", "after"]


def test_reservations_drains_and_cancels_are_remembered(head, cluster, user):
    cluster.start_worker("a", None, "--resource", "gpu=2", slots=3)
    cluster.start_worker("b")
    holder = user.submit("--use", "gpu=1", held())
    doomed = user.submit("--after", holder, "touch ran")
    user.running(1)
    user("drain", "--reason", "new fan", "b")
    user("cancel", doomed)
    head.reboot()

    cluster.wait_for_node("b", lambda b: b["state"] == "drained", "to be back")
    assert cluster.nodes()["b"]["reason"] == "new fan"
    assert user.lines("run", "--use", "gpu=1", "echo $CUDA_VISIBLE_DEVICES #", ":::", 1) == ["1"]
    user.open()
    user("wait", holder)
    assert user.json("jobs", doomed)["state"] == "cancelled"
    assert not (user.folder / "ran").exists()


def test_a_task_whose_worker_went_down_with_the_head_runs_again(head, cluster, user):
    worker = cluster.start_worker("a")
    job = user.submit(f"echo >> started; {held()}")
    user.read_line("started")
    head.cut()
    worker.stop(signal.SIGKILL)
    head.start()
    cluster.start_worker("a")
    user.open()
    user("wait", job)
    assert len(lines_of(user.folder / "started")) == 2


@pytest.mark.parametrize("seed", range(3))
def test_torn_writes_lose_no_result(head, cluster, user, seed):
    chance = random.Random(seed)
    for name in "ab":
        cluster.start_worker(name, slots=2)
    job = user.submit("--array", "1-300", "printf '%0900d\\n' {}; sleep 0.01")
    for done in sorted(chance.sample(range(280), 3)):
        wait_for(lambda: user.json("jobs", job)["succeeded"] >= done, f"{done} results")
        head.reboot(chance)

    wait_for_job(user, job, "to end", state="done", succeeded=300)
    assert sorted(map(int, user.lines("logs", job))) == list(range(1, 301))
