"""Version 2 of the protocols as a later release might speak it: every message has one more field,
`later`, and there is one more kind of frame, `novelty`. Messages are written in protobuf's text
format, and Google's library, inside protoc-c, packs and unpacks them."""
import re
import socket
import struct
import subprocess

from harness.paths import SOURCE

FRAME_MESSAGE = 1024


class Schema:
    def __init__(self, folder):
        present = (SOURCE / "lib/control/vagus.proto").read_text()
        later = present.replace("oneof kind {", "oneof kind { Ping novelty = 901;", 1)
        later = re.sub(r"^message \w+ {", r"\g<0> string later = 900;", later, flags=re.M)
        (folder / "later.proto").write_text(later)
        self.folder = folder

    def convert(self, way, data):
        return subprocess.run(
            ["protoc-c", f"-I{self.folder}", "-I/usr/include", f"--{way}=pb.Frame", "later.proto"],
            input=data, stdout=subprocess.PIPE, check=True).stdout


class Peer:
    """One end of a connection."""

    def __init__(self, schema, connection):
        connection.settimeout(30)
        self.schema = schema
        self.socket = connection
        self.input = connection.makefile("rb")

    def send_frame(self, kind, body):
        self.socket.sendall(struct.pack(">IH", len(body), kind) + body)

    def send(self, *texts):
        """Adds `later` to every message, and a novelty before each frame."""
        for text in texts:
            for each in "novelty { }", text:
                each = 'later: "?" ' + each.replace(" {", ' { later: "?"')
                self.send_frame(FRAME_MESSAGE, self.schema.convert("encode", each.encode()))

    def receive(self):
        """The next frame, as one line."""
        size, kind = struct.unpack(">IH", self.input.read(6))
        assert kind == FRAME_MESSAGE
        return " ".join(self.schema.convert("decode", self.input.read(size)).decode().split())

    def expect(self, kind):
        """Skips frames up to the next of that kind."""
        while not (text := self.receive()).startswith(f"{kind} "):
            assert not text.startswith("refused "), text
        return text

    def close(self):
        self.input.close()
        self.socket.close()


def connect(schema, path):
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(str(path))
    return Peer(schema, connection)


class Listener:
    def __init__(self, schema, path):
        self.schema = schema
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        self.socket.bind(str(path))
        self.socket.listen()

    def accept(self):
        return Peer(self.schema, self.socket.accept()[0])
