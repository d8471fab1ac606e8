"""Who may be a node, a head or a task, and what comes of sending nonsense."""
import random
import socket
import struct

import pytest

import frames
from harness.cluster import Cluster, PORT
from harness.paths import BIN
from harness.user import held
from harness.waiting import wait_for


def try_to_join(cluster, key, *options):
    result = cluster.host.run(BIN / "vagus-worker", "--dir", cluster.node_folder("other"),
                              "--head", cluster.address, "--key", key, *options, check=False)
    assert result.returncode == 2
    return result.stderr


def test_a_node_cannot_take_the_name_of_another(cluster):
    cluster.start_dispatcher()
    key = cluster.node_key("a")
    assert "that of node a" in try_to_join(cluster, key, "--name", "b")
    key.write_text(key.read_text().replace(" a ", " b "))
    assert "does not have our key" in try_to_join(cluster, key)
    assert not cluster.nodes()


def test_a_worker_obeys_no_head_of_another_cluster(cluster, local):
    dispatcher = cluster.start_dispatcher()
    worker = cluster.start_worker("a")
    dispatcher.stop()
    impostor = Cluster(local)
    impostor.start_dispatcher().wait_for_log("do not have the same key")
    assert not impostor.nodes() and worker.running


def test_a_worker_accepts_no_certificate_in_place_of_the_key(cluster, tmp_path):
    dispatcher = cluster.start_dispatcher()
    key = cluster.node_key("a")
    dispatcher.stop()
    pem = tmp_path / "server.pem"
    cluster.host.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=head",
                     "-keyout", pem, "-out", pem)
    cluster.host.start("openssl", "s_server", "-www", "-cert", pem,
                       "-accept", cluster.address).wait_for_log("ACCEPT")
    assert "does not have our key" in try_to_join(cluster, key)


def test_the_head_lets_in_no_client_without_a_key(cluster):
    dispatcher = cluster.start_dispatcher()
    assert cluster.host.run("openssl", "s_client", "-connect", cluster.address,
                            check=False).returncode == 1
    dispatcher.wait_for_log("refused 127.0.0.1")


def test_a_revoked_node_is_thrown_out_and_its_task_moves(cluster, user):
    cluster.start_dispatcher()
    worker = cluster.start_worker("a")
    job = user.submit(f"[ $VAGUS_NODE = b ] || {held()}")
    user.running(1)
    cluster.start_worker("b")

    user("key", "--revoke", "a")
    user("wait", job)
    assert worker.wait() == 2 and "revoked" in worker.log
    user("key", "--restore", "a")
    cluster.start_worker("a")


def test_idle_connections_keep_no_worker_out(cluster):
    cluster.start_dispatcher()
    idle = [socket.create_connection(("127.0.0.1", PORT)) for _ in range(200)]
    cluster.start_worker("a")
    assert wait_for(lambda: all(each.recv(1) == b"" for each in idle), "them to be dropped")


def test_a_task_acts_as_its_user_while_it_runs(cluster, user):
    cluster.start_dispatcher()
    cluster.start_worker("a", slots=2)
    cluster.start_worker("b", slots=0)
    other = user.submit(held())
    own = user.submit(f"echo $VAGUS_SOCKET $VAGUS_TICKET > ticket; {held()}")
    path, ticket = user.read_line("ticket").split()
    ticket = frames.counted(ticket.encode() + b"\0")

    elsewhere = frames.Client(cluster.node_folder("b") / "control.sock")
    elsewhere.send(frames.TICKET, ticket)
    assert elsewhere.receive()[0] == frames.REFUSED

    task = frames.Client(path)
    assert "not a submit host" in task.ask(op="cancel", job=own)
    task.send(frames.TICKET, ticket)
    assert task.ask(op="hold", job=other) == ""
    assert "is for root" in task.ask(op="drain", node="a")
    assert task.ask(op="cancel", job=own) == ""
    user("wait", own, status=1)
    assert "not a submit host" in task.ask(op="cancel", job=other)
    assert user.json("jobs", other)["state"] == "running"


@pytest.mark.parametrize("frame, refusal", [
    ((frames.SUBMIT, frames.counted(b"no job")), b"job"),
    ((frames.TASKS, bytes(8)), b"no job yet"),
    ((frames.ATTACH, struct.pack(">Q", 7)), b"there is no job 7")])
def test_a_wrong_frame_is_refused_with_its_cause(cluster, frame, refusal):
    cluster.start_dispatcher()
    client = frames.Client(cluster.folder / "control.sock")
    client.send(*frame)
    kind, body = client.receive()
    assert kind == frames.REFUSED and refusal in body
    assert client.receive() is None


def test_queries_with_any_parameters_get_an_answer(cluster, user):
    cluster.start_dispatcher()
    cluster.start_worker("a")
    user("run", "true", ":::", 1)
    chance = random.Random(1)
    client = frames.Client(cluster.folder / "control.sock")
    values = [None, True, -1, 0, 1, 2 ** 62, 1e300, -1e300, 0.5, "", "a", "%n", [], [{}], {}]
    names = "job task tasks node from to limit signal user all reason metrics".split()
    operations = "nodes jobs job ps history why cancel kill resume publish unknown".split()
    errors = [client.ask(op=chance.choice(operations),
                         **{name: chance.choice(values) for name in chance.sample(names, 6)})
              for _ in range(500)]
    assert "" in errors and not [error for error in errors if "memory" in error]
    assert user.lines("run", "echo", ":::", "alive") == ["alive"]
