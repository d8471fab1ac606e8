"""Requests that no command makes, or would take too long to make by the thousand."""
import json
import struct

import frames

CLOSE_INPUT = 5


def connect(cluster):
    return frames.Client(cluster.folder / "control.sock")


def answer(cluster, **query):
    client = connect(cluster)
    client.send(frames.QUERY, bytes(4) + frames.counted(json.dumps(query).encode()))
    kind, body = client.receive()
    assert kind == frames.ANSWER and body[4:8] == bytes(4), body
    return json.loads(body[16 + struct.unpack(">I", body[8:12])[0]:])


def usage_of(cluster, name):
    """None is the name of the defaults."""
    [entry] = (each for each in answer(cluster, op="users") if each["name"] == name)
    return entry


def submit(cluster, token, command="true", tasks=1):
    """Returns the job's number at once. A job of no tasks succeeds without a node."""
    client = connect(cluster)
    listed = b"".join(struct.pack(">I", number + 1) + frames.counted(b"")
                      for number in range(tasks))
    requests = [(frames.SUBMIT, frames.counted(frames.plain_job(token, command.encode()))),
                (frames.TASKS, struct.pack(">II", 0, tasks) + listed), (CLOSE_INPUT, b"")]
    client.socket.sendall(b"".join(struct.pack(">IH", len(body), kind) + body
                                   for kind, body in requests))
    kind, body = client.receive()
    assert kind == frames.ACCEPTED, body
    return struct.unpack(">Q", body[:8])[0]
