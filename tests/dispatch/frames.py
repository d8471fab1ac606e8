"""Just enough of the control protocol to say what the command line never would. It speaks version
1, as a released program does."""
import json
import socket
import struct

QUERY, SUBMIT, TASKS, ATTACH, TICKET = 1, 2, 4, 6, 9
ANSWER, ACCEPTED, REFUSED = 64, 65, 66
FARM_COUNTS = 300


def counted(data):
    return struct.pack(">I", len(data)) + data


def plain_job(token, command=b"true"):
    """The description of a job that runs in /, with every other field at its default."""
    name, command, script, folder, policy = (counted(text + b"\0")
                                             for text in (b"", command, b"", b"/", b""))
    return (struct.pack(">QBI", token, 0, 0) + name + command + script + folder + bytes(8) + policy
            + bytes(100))


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        self.socket.connect(str(path))
        self.input = self.socket.makefile("rb")

    def send(self, kind, body=b""):
        self.socket.sendall(struct.pack(">IH", len(body), kind) + body)

    def receive(self):
        """None once the dispatcher has hung up."""
        header = self.input.read(6)
        if not header:
            return None
        size, kind = struct.unpack(">IH", header)
        return kind, self.input.read(size)

    def ask(self, **query):
        """Returns the error's text, or "" for none."""
        self.send(QUERY, bytes(4) + counted(json.dumps(query).encode()))
        kind, body = self.receive()
        assert kind == ANSWER, body
        return body[12:11 + struct.unpack(">I", body[8:12])[0]].decode()
