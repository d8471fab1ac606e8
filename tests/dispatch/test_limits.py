"""Each limit of jobs and of the dispatcher admits its own value, and refuses the next."""
import struct

import pytest

import frames
from harness.paths import BIN
from harness.user import held
from harness.waiting import wait_for
from jobs import wait_for_job


def repeated(option, pattern, count):
    return [word for number in range(count) for word in (option, pattern.format(number))]


@pytest.fixture
def running(cluster):
    cluster.start_dispatcher()
    cluster.start_worker("a", None, *repeated("--resource", "kind{}=1024", 16))


@pytest.mark.parametrize("option, pattern, limit", [
    ("--require", "metric{}<1", 16), ("--use", "kind{}=1", 8), ("--return", "file{}", 256)])
def test_an_option_may_be_repeated_up_to_its_limit(running, user, option, pattern, limit):
    user.submit("true")
    user.submit(*repeated(option, pattern, limit), "true")
    refusal = user("submit", *repeated(option, pattern, limit + 1), "true", status=2).stderr
    assert str(limit) in refusal


def test_the_jobs_to_wait_for(running, user):
    first = user.submit("true")
    most = repeated("--after", ",".join([str(first)] * 10_000), 10)
    user("wait", user.submit(*most, "true"))
    assert "100000" in user("submit", *most, "--after", first, "true", status=2).stderr


def test_retries(running, user):
    user("run", "--retries", 100, "true", ":::", 1)
    assert "100" in user("run", "--retries", 101, "true", ":::", 1, status=2).stderr


def test_a_job_that_requires_one_metric_too_many_waits_until_another_job_ends(cluster, user):
    cluster.start_gmetad()
    cluster.start_dispatcher()
    cluster.start_worker("a", slots=2)
    for job, count in enumerate([16] * 15 + [5]):
        user.submit(*repeated("--require", f"absent{job}_{{}}<1", count), "true")
    user.submit("--require", "mem_total>0", held())
    excess = user.submit("--require", "cpu_num>0", "true")
    cluster.start_gmond("a")
    user.running(1)
    assert "it reports no cpu_num" in user("why", excess).stdout

    user.open()
    wait_for_job(user, excess, "to run", state="done")


def test_the_arguments_of_a_task(running, user):
    most = (120 << 10) - 1  # and the end of the string
    assert user.lines("run", "printf %s {} | wc -c", input="x" * most) == [str(most)]
    assert str(120 << 10) in user("run", "true", input="x" * (most + 1), status=2).stderr


def test_the_size_of_a_description(cluster):
    cluster.start_dispatcher()
    client = frames.Client(cluster.folder / "control.sock")
    client.send(frames.SUBMIT, frames.counted(frames.plain_job(1, b"x" * (4 << 20))))
    kind, body = client.receive()
    assert kind == frames.REFUSED and b"over the limit" in body


def test_staged_files_count_against_the_quota(cluster, user):
    cluster.start_dispatcher("--output-quota", "1M")
    cluster.start_worker("a")
    (user.folder / "input").write_bytes(bytes((1 << 20) + 1))
    assert "limit of 1 MiB" in user("submit", "--stage", "input", "true", status=2).stderr


@pytest.mark.parametrize("options, limit", [
    (["--slots", 4097], 4096), (["--resource", "gpu=1025"], 1024),
    (repeated("--resource", "kind{}=1", 17), 16), (["--name", "n" * 128], 127)])
def test_what_a_node_declares(cluster, local, options, limit):
    cluster.start_dispatcher()
    result = local.run(BIN / "vagus-worker", "--dir", local.folder, "--head", cluster.address,
                       "--key", cluster.key, "--name", "a", *options, check=False)
    assert result.returncode == 2 and str(limit) in result.stderr


def test_a_frame_is_refused_by_its_header(cluster):
    cluster.start_dispatcher()
    client = frames.Client(cluster.folder / "control.sock")
    client.socket.sendall(struct.pack(">IH", (16 << 20) + 1, frames.QUERY))
    assert client.receive() is None
    assert frames.Client(cluster.folder / "control.sock").ask(op="nodes") == ""


def test_more_clients_than_descriptors_only_have_to_wait(cluster):
    dispatcher = cluster.start_dispatcher(entrance=("prlimit", "--nofile=64"))
    clients = [frames.Client(cluster.folder / "control.sock") for _ in range(100)]
    wait_for(lambda: "Too many open files" in dispatcher.log, "the cause in the log")
    while clients:
        assert clients.pop(0).ask(op="nodes") == ""
