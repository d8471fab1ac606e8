"""The dispatcher, the client and the worker, each with a peer of a later release that the test
plays. Each of its messages has an unknown field, and follows a frame of an unknown kind."""
import errno
import json
import os
import pwd
import re
import struct

import pytest

import frames
import messages
from harness.cluster import PORT, start_ready
from harness.paths import BIN, BUILD

USER = pwd.getpwuid(os.geteuid()).pw_name


@pytest.fixture
def schema(tmp_path):
    return messages.Schema(tmp_path)


@pytest.fixture
def head(cluster, schema):
    """Where the clients of `user` arrive."""
    cluster.folder.mkdir()
    return messages.Listener(schema, cluster.folder / "control.sock")


@pytest.fixture
def start_worker(cluster, head):
    """Its worker arrives at `head` too."""
    start_ready(cluster.host, BUILD / "tests/bin/unwrap_tls", cluster.key, PORT,
                cluster.folder / "control.sock")
    return lambda *arguments: cluster.host.start(
        BIN / "vagus-worker", "--dir", cluster.node_folder("a"), "--head", cluster.address,
        "--key", cluster.key, "--name", "a", "--slots", 1, "--allow-root", *arguments)


def test_the_dispatcher_passes_over_what_it_does_not_know(cluster, schema, user):
    cluster.start_dispatcher()
    cluster.start_worker("a")
    client = messages.connect(schema, cluster.folder / "control.sock")
    client.send('submit { spec { token: 1 kind: 1 command: "echo" folder: "/" } }', "watch { }",
                r'tasks { tasks { number: 7 arguments: "word\0" } }', "close_input { }")
    assert client.expect("accepted").startswith("accepted { job: 1 ")
    assert r'number: 7 arguments: "word\000" node: "a"' in client.expect("result")
    assert r'data: "word\n"' in client.receive()
    assert client.expect("ended") == "ended { state: 2 succeeded: 1 }"
    assert user.lines("logs", 1) == ["word"]


def test_the_client_passes_over_what_it_does_not_know(head, user):
    client = user.start("attach", 5)
    dispatcher = head.accept()
    assert dispatcher.receive() == "attach { job: 5 }"
    dispatcher.expect("watch")
    dispatcher.send('accepted { job: 5 spec { token: 1 command: "echo" folder: "/" } }',
                    'result { number: 1 node: "a" attempts: 1 output_size: 5 }',
                    r'output { number: 1 node: "a" attempt: 9 data: "word\n" }',
                    "ended { state: 2 succeeded: 1 }")
    assert client.wait() == 0 and client.log == "word\n"


def test_the_worker_passes_over_what_it_does_not_know(head, start_worker):
    start_worker()
    dispatcher = head.accept()
    assert dispatcher.receive().startswith("hello { version: 2 ")
    dispatcher.send("welcome { }", f'brief {{ job: 5 user: "{USER}" output_quota: 100 '
                                   'spec { token: 1 command: "echo" folder: "/" } }')
    assert dispatcher.expect("prepared") == "prepared { token: 1 }"
    dispatcher.send(r'start { token: 1 attempt: 9 cpus: 1 arguments: "word\0" }')
    assert "output_size: 5" in dispatcher.expect("finished")
    assert dispatcher.expect("printed") == r'printed { attempt: 9 data: "word\n" }'

    dispatcher.close()
    assert "held { start { token: 1 attempt: 9 cpus: 1 } started {" in head.accept().receive()


def test_the_parts_of_an_answer_are_joined(head, user):
    client = user.start("nodes", "--json")
    dispatcher = head.accept()
    dispatcher.expect("query")
    dispatcher.send("answer { id: 1 json: '[{\"na' more: true }", "answer { id: 1 more: true }",
                    "answer { id: 1 json: 'me\":\"a\"}]' }")
    assert client.wait() == 0 and json.loads(client.log) == [{"name": "a"}]


def test_a_client_says_when_it_submits_again_and_resends_what_is_not_stored(head, user):
    client = user.start("submit", "--array", "1-2", "true")
    first = head.accept()
    submission = first.expect("submit")
    tasks = first.expect("tasks")
    assert "again" not in submission[-20:]
    first.send("accepted { job: 5 }")
    first.close()

    second = head.accept()
    assert second.receive() == submission[:-1] + "again: true }"
    assert second.receive() == tasks
    second.send("accepted { job: 5 }", "stored { tasks: 2 input_closed: true }")
    assert client.wait() == 0 and re.search("^5$", client.log, re.M)


@pytest.mark.parametrize("command", [("nodes",), ("attach", 5)])
@pytest.mark.parametrize("kind, body, complaint", [
    (frames.REFUSED, struct.pack(">I", errno.EAGAIN) + frames.counted(b"too many\0"), "too many"),
    (messages.FRAME_MESSAGE, b"\xff", "sent a malformed frame")], ids=["version 1", "malformed"])
def test_a_client_gives_up_at_a_refusal_or_a_malformed_frame(head, user, command, kind, body,
                                                             complaint):
    client = user.start(*command)
    dispatcher = head.accept()
    dispatcher.send_frame(kind, body)
    assert client.wait() == 2 and complaint in client.log


def test_a_client_that_gets_no_answer_suspects_an_earlier_release(head, user):
    assert "upgrade the head first" in user("nodes", env={"VAGUS_TIMEOUT": "0.1"}, status=2).stderr


@pytest.mark.slow
def test_so_does_a_worker(start_worker):
    worker = start_worker("--probe")
    assert worker.wait() == 2 and "upgrade the head first" in worker.log
