"""A head that the test plays, to give one worker its orders and hear all that it reports."""
import itertools
import json
import os
import pwd
import re
import time

from dispatch import messages
from harness.cluster import PORT, Cluster, start_ready
from harness.paths import BIN, BUILD

EXITED, SIGNALLED, TIMED_OUT, OUT_OF_MEMORY, CANCELLED, GAVE_WAY, MOVED = 0, 1, 2, 4, 8, 10, 11
MIB = 1 << 20
COST = BUILD / "tests/bin/known_cost"

# As in a container: the limits can be read, and no group can be made.
READ_ONLY_CGROUPS = ["unshare", "--mount", "sh", "-ec", """
    for point in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
        mount -o remount,bind,ro "$point"
    done
    exec "$@" """, "sh"]


class Message(dict):
    """A field that was not sent is 0. `all` has every value of one that repeats."""

    def __getattr__(self, name):
        return self.get(name, [0])[-1]

    def all(self, name):
        return self.get(name, [])


def parse(tokens):
    message = Message()
    for name in itertools.takewhile(lambda token: token != "}", tokens):
        value = next(tokens)
        if value == "{":
            value = parse(tokens)
        elif value[0] != '"':
            value = json.loads(value)
        message.setdefault(name.rstrip(":"), []).append(value)
    return message


class Head:
    def __init__(self, host, folder):
        self.cluster = Cluster(host)
        self.cluster.folder.mkdir()
        self.folder = folder
        path = self.cluster.folder / "control.sock"
        self.listener = messages.Listener(messages.Schema(self.cluster.folder), path)
        start_ready(host, BUILD / "tests/bin/unwrap_tls", self.cluster.key, PORT, path)
        self.serials = itertools.count(1)
        self.heard = []
        self.user = pwd.getpwuid(os.geteuid()).pw_name

    def start_worker(self, *arguments, entrance=(), slots=8, **options):
        self.worker = self.cluster.host.start(
            *entrance, BIN / "vagus-worker", "--dir", self.cluster.node_folder("a"),
            "--head", self.cluster.address, "--key", self.cluster.key, "--name", "a",
            "--slots", slots, "--allow-root", *arguments, **options)
        self.welcome()
        return self

    def welcome(self):
        self.peer = self.listener.accept()
        self.info = self.receive()[1].info
        self.send("welcome { }")

    def send(self, *texts):
        for text in texts:
            self.peer.send_frame(messages.FRAME_MESSAGE, self.peer.schema.convert(
                "encode", text.encode()))

    def receive(self):
        frame = parse(iter(re.findall(r'"(?:[^"\\]|\\.)*"|\S+', self.peer.receive())))
        kind, (message,) = frame.popitem()
        return kind, message

    def start(self, command, spec="", start="cpus: 1"):
        """One attempt of a job of its own. Returns its id."""
        serial = next(self.serials)
        self.send(f'brief {{ job: {serial} user: "{self.user}" output_quota: 100000 '
                  f'spec {{ token: {serial} flags: 1 command: {json.dumps(command)} '
                  f'folder: "{self.folder}" environment: "PATH=/usr/bin:/bin\\0" {spec} }} }}',
                  f"start {{ token: {serial} attempt: {serial} {start} }}")
        return serial

    def all(self, kind, attempt):
        return [message for heard, message in self.heard
                if heard == kind and message.attempt == attempt]

    def expect(self, kind, attempt, condition=lambda message: True):
        """The first such message, whenever it came."""
        deadline = time.monotonic() + 30
        while not (found := [each for each in self.all(kind, attempt) if condition(each)]):
            assert kind == "finished" or not self.all("finished", attempt), self.heard
            assert time.monotonic() < deadline, self.heard[-10:]
            self.heard.append(self.receive())
            self.peer.send_frame(messages.FRAME_MESSAGE, b"")  # any frame is a sign of life
        return found[0]

    def end(self, attempt):
        return self.expect("finished", attempt)

    def run(self, command, spec=""):
        return self.end(self.start(command, spec))

    def use(self, command):
        end = self.run(command)
        assert (end.outcome, end.code) == (EXITED, 0)
        return end.use

    def holding(self, attempt, mebibytes):
        return self.expect("running", attempt, lambda report: report.memory >= mebibytes * MIB)

    def open(self, gate="go"):
        (self.folder / gate).touch()
