"""Fills a queue over the control socket, far faster than `vagus submit` starts."""
import os
import socket
import struct

from harness.cluster import Cluster

# Version 1 of the frames, which is simple to write by hand.
SUBMIT, TASKS, CLOSE_INPUT, REFUSED, STORED = 2, 4, 5, 66, 67
BATCH, LITERAL, LIVE = 1, 1, 2
AT_ONCE = 100  # they share a sync of the journal


def counted(data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + data


def frame(kind: int, body: bytes = b"") -> bytes:
    return struct.pack(">IH", len(body), kind) + body


def submission(name: str, command: str) -> bytes:
    texts = [counted(text.encode() + b"\0") for text in (name, command, "", "/")]
    spec = b"".join([os.urandom(8), struct.pack(">BI", BATCH, LITERAL | LIVE), *texts, bytes(8),
                     counted(b"\0"), bytes(100)])
    return frame(SUBMIT, counted(spec)) + frame(TASKS, struct.pack(">4I", 0, 1, 1, 0)) \
        + frame(CLOSE_INPUT)


def await_stored(connection: socket.socket) -> None:
    with connection, connection.makefile("rb") as stream:
        while True:
            size, kind = struct.unpack(">IH", stream.read(6))
            body = stream.read(size)
            assert kind != REFUSED, body
            if kind == STORED and body[4]:
                return


def queue_jobs(cluster: Cluster, count: int, command: str = "true", name: str = "") -> None:
    """Each has one task, which runs in /."""
    for first in range(0, count, AT_ONCE):
        connections = [socket.socket(socket.AF_UNIX) for _ in range(min(AT_ONCE, count - first))]
        for connection in connections:
            connection.connect(str(cluster.folder / "control.sock"))
            connection.settimeout(60)
            connection.sendall(submission(name, command))
        for connection in connections:
            await_stored(connection)
