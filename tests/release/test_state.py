"""The present dispatcher takes over a state folder that the released one wrote."""
import signal
import statistics

import pytest

from harness.user import User, held
from harness.waiting import wait_for

# What is worked out from the present moment, and so may differ while a job has not ended.
PASSING = {"reason", "seconds_left", "nodes"}
NODE_KEYS = ["slots", "resources", "memory", "address", "machine", "user"]


def restricted(seen, model):
    """`seen` without the keys that a later version has added to those of `model`. Times that
    differ only in how they were rounded count as the same."""
    if isinstance(seen, float) and isinstance(model, float) and abs(seen - model) < 0.002:
        return model
    if isinstance(seen, dict) and isinstance(model, dict):
        return {key: restricted(seen[key], model[key]) for key in model if key in seen}
    if isinstance(seen, list) and isinstance(model, list) and len(seen) == len(model):
        return [restricted(*pair) for pair in zip(seen, model)]
    return seen


def lasting(job):
    # The release's own restart moves `started` by the time that its first task took to get there.
    job = {**job, "started": job["started"] is not None}
    return {key: value for key, value in job.items() if job["ended"] or key not in PASSING}


def correct(job):
    """The release counts cancelled tasks as failed, and a node's attempts as its tasks."""
    attempts = job["details"]["attempts"]
    for attempt in attempts:
        if attempt["outcome"] == "cancelled":
            attempt["state"] = "cancelled"
    through = [attempt for attempt in attempts if attempt["state"] in ("succeeded", "failed")]
    for node in job["details"].get("nodes", []):
        states = [attempt["state"] for attempt in through if attempt["node"] == node["name"]]
        node.update(tasks=len(states), failed=states.count("failed"))
    for part in job["listed"], job["details"]:
        part["failed"] = sum(attempt["state"] == "failed" for attempt in attempts)
        if part.get("task_seconds") is not None:
            part["task_seconds"] = statistics.mean(attempt["seconds"] for attempt in through)


def record_of(user, listed):
    details = user.json("jobs", "--tasks", listed["id"])
    details["nodes"].sort(key=lambda node: node["name"])
    for node in details["nodes"]:
        del node["samples"]  # the release keeps these in memory alone
    for attempt in details["attempts"]:
        if attempt["state"] == "running":
            # The release journals a start only once the task has run for a while.
            del attempt["seconds"], attempt["start"], attempt["why"]
    logs = user("logs", "--tag", listed["id"])
    record = {"listed": lasting(listed), "details": lasting(details),
              "logs": [logs.stdout, logs.stderr]}
    if listed["ended"]:
        whole = user.cluster.vagus("attach", "-k", listed["id"], check=False)
        record["attach"] = [whole.returncode, whole.stdout, whole.stderr]
    return record


def records(user):
    """All that users can learn of the jobs, and what lasts of the nodes."""
    jobs = {job["id"]: record_of(user, job) for job in user.json("jobs", "--all")}
    nodes = {node["name"]: {key: node[key] for key in NODE_KEYS} for node in user.json("nodes")}
    return jobs, nodes


def assert_same(user, expected):
    for seen, model in zip(records(user), expected):
        assert list(seen) == list(model)
        for key in model:
            for part, value in model[key].items():
                assert restricted(seen[key][part], value) == value, (key, part)


def node_states(cluster):
    return {name: node["state"] for name, node in cluster.nodes().items()}


def end_jobs_in_every_way(user):
    user("run", "--name", "whole", "echo out {}; echo error {} >&2", ":::", "a b", b"caf\xc3\xa9")
    user("run", "--name", "retried", "--retries", 1, "echo {}; ! mkdir tried.{} 2>/dev/null",
         ":::", 1)
    user("run", "--name", "failed", "--retries", 1, "echo {}; exit {}", ":::", 0, 3, status=1)
    user("run", "--name", "timed out", "--timeout", 0.1, "sleep 600 #", ":::", 1, status=1)
    user("run", "--name", "halted", "-j", 1, "--halt", "now,fail=1", "exit {}", ":::", 1, 0,
         status=1)
    user("submit", "--name", "live", "--wait", "--array", "3-9:3", "seq {}0000; echo {} >&2")
    user("exec", "echo everywhere")
    user("launch", "--name", "ranks", "-n", 2, "echo", "a rank")

    cancelled = user.submit("--name", "cancelled", f"echo begun; {held('never')}")
    orphan = user.submit("--name", "orphan", "--after", cancelled, "touch ran")
    wait_for(lambda: user.lines("logs", cancelled), "some output")
    user("cancel", cancelled)
    user("wait", cancelled, status=1)
    wait_for(lambda: user.json("jobs", orphan)["ended"], "the job behind it to end")


def leave_jobs_unfinished(user):
    """Fills the three slots of node a. Returns what each job is to print in the end."""
    def started(name):
        return f"echo {name} >> started; {held()}"

    half_done = user.submit("--nodes", "a", "--array", "1-5%1",
                            f"[ {{}} != 3 ] || {{ {started('array')}; }}; echo {{}}")
    live = user.submit("--nodes", "a", "--use", "gpu=1",
                       f"echo early; {started('live')}; echo gpu $CUDA_VISIBLE_DEVICES")
    with open(user.folder / "output", "wb") as output:
        client = user.start("run", "-k", "-j", 1, "--nodes", "a",
                            f"[ {{}} != y ] || {{ {started('run')}; }}; echo {{}}", ":::", *"xyz",
                            stdout=output)
    wait_for(lambda: len((user.folder / "started").read_text().split()) == 3, "three tasks")
    wait_for(lambda: user.lines("logs", live), "some output")

    (user.folder / "input").write_text("staged\n")
    waiting = user.submit("--stage", "input", "--priority", 5, "--mem", "200M", "--array", "5,7%1",
                          "echo $(cat input) {} $WORD", env={"WORD": "kept"})
    (user.folder / "input").unlink()
    blocked = user.submit("--after", f"1,{live},{waiting}", input="#!/bin/sh\necho script\n")
    return client, {half_done: list("12345"), live: ["early", "gpu 0"], live + 1: list("xyz"),
                    waiting: ["staged 5 kept", "staged 7 kept"], blocked: ["script"]}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def test_every_job_outlasts_an_upgrade(released, present, tmp_path, request, ending):
    before, after = User(released, tmp_path), User(present, tmp_path)
    dispatcher = released.start_dispatcher(metrics=False)
    released.start_worker("a", None, "--resource", "gpu=2", slots=3)
    released.start_worker("drained")
    stolen = released.start_worker("stolen")
    key = released.vagus("key", "a").stdout
    end_jobs_in_every_way(before)
    before("key", "--revoke", "stolen")
    assert stolen.wait() == 2
    before("drain", "--reason", "new fan", "drained")
    client, outputs = leave_jobs_unfinished(before)
    request.addfinalizer(client.process.kill)
    pids = sorted(task["pid"] for task in before.running(3))
    before("resume", "a")  # returns once all before it is durable

    expected = records(before)
    for job in expected[0].values():
        correct(job)
    assert {job["listed"]["state"] for job in expected[0].values()} == {
        "waiting", "running", "done", "failed", "cancelled", "unrunnable"}
    for _ in "the upgrade", "a restart":
        dispatcher.stop(ending)
        dispatcher = present.start_dispatcher(metrics=False)
        wait_for(lambda: node_states(present) == {"a": "up", "drained": "drained",
                                                  "stolen": "revoked"}, "the workers to be back")
        assert sorted(task["pid"] for task in after.running(3)) == pids
        assert_same(after, expected)
        assert_same(before, expected)
        assert present.nodes()["drained"]["reason"] == "new fan"
        assert "damaged" not in dispatcher.log
    assert present.vagus("key", "a").stdout == key

    after.open()
    after("wait", *outputs)
    assert client.wait() == 0 and (tmp_path / "output").read_text() == "x\ny\nz\n"
    assert {job: after.lines("attach", "-k", job) for job in outputs} == outputs
    assert sorted((tmp_path / "started").read_text().split()) == ["array", "live", "run"]
    assert not (tmp_path / "ran").exists()
    assert int(after("submit", "--wait", "--after", 1, "true").stdout) == max(outputs) + 1

    # Now some jobs have a part from each version.
    after("resume", "a")
    expected = records(after)
    dispatcher.stop(ending)
    present.start_dispatcher(metrics=False)
    present.wait_for_node("a", lambda a: a["state"] == "up", "to be back")
    assert_same(after, expected)


def test_a_compacted_journal_opens_and_no_number_is_used_again(released, present, tmp_path):
    before, after = User(released, tmp_path), User(present, tmp_path)
    dispatcher = released.start_dispatcher("--keep", 0, metrics=False)
    released.start_worker("a", slots=2)
    kept = before.submit(f"echo early; {held()}; echo late")
    wait_for(lambda: before.lines("logs", kept), "some output")
    before("run", "echo printed #", input=("x" * 50_000 + "\n") * 120)
    wait_for(lambda: sum(path.stat().st_size for path in released.folder.glob("jobs/*")) < 100_000,
             "the journal to shrink")
    before("run", "true", ":::", 1)
    wait_for(lambda: len(before.json("jobs", "--all")) == 1, "that job to be forgotten too")
    before("resume", "a")

    dispatcher.stop()
    present.start_dispatcher(metrics=False)
    assert [job["id"] for job in after.json("jobs", "--all")] == [kept]
    after.open()
    after("wait", kept)
    assert after.lines("logs", kept) == ["early", "late"]
    assert after.submit("true") == kept + 3
