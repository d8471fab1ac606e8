"""Real programs on the uneven cluster, beside GNU parallel and `pull`."""
import random
import shlex
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median
from typing import Iterator, Sequence

from benchlib.report import Row
from dispatch.testbed import fresh_cluster
from dispatch.uneven import UNEVEN, core_of, start_node
from harness.cgroups import Cgroup
from harness.cluster import Cluster
from harness.peers import peer
from harness.processes import Word, words

ROUNDS = 3
FILES, PROJECTS, DOWNLOADS = 24, 12, 40
MIX = "The mix of `xz`, `make` and downloads"
KINDS = "`xz`", "`make`", "Downloads", MIX
CHUNK, CHUNK_SECONDS = 16 << 10, 0.1  # the server's rate, for each connection
MAKEFILE = "program: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -shared -o $@ $^\n"

# One script for all three kinds, so that a mix is one list of files.
SCRIPT = """case $1 in
    *.txt) exec xz -c "$1" >/dev/null ;;
    *.url) exec curl -sSf --noproxy '*' -o /dev/null -K "$1" ;;
    *) exec make -s -B -C "$1" CFLAGS='-O2 -fPIC' ;;
esac
"""


class SlowServer(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        chunks = int(self.path[1:])
        self.send_response(200)
        self.send_header("Content-Length", str(chunks * CHUNK))
        self.end_headers()
        for _ in range(chunks):
            time.sleep(CHUNK_SECONDS)
            self.wfile.write(bytes(CHUNK))

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def slow_server() -> Iterator[int]:
    ThreadingHTTPServer.request_queue_size = 2 * DOWNLOADS
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowServer) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def write_inputs(folder: Path, port: int) -> dict[str, list[str]]:
    draw = random.Random(1)
    vocabulary = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(2, 9))) for _ in range(5000)]
    (folder / "work").write_text(SCRIPT)
    for number in range(FILES):
        count = int(2000 * 200 ** (number / (FILES - 1)) ** 2)
        (folder / f"{number}.txt").write_text(" ".join(draw.choices(vocabulary, k=count)))
    for number in range(PROJECTS):
        (folder / f"project{number}").mkdir()
        (folder / f"project{number}/Makefile").write_text(MAKEFILE)
        for unit in range(2 + number // 2):
            (folder / f"project{number}/{unit}.c").write_text("".join(
                f"int f{unit}_{at}(int *v, int n) {{ int s = 0; while (n--) s += v[n] % {at + 3};"
                " return s; }\n" for at in range(40)))
    for number in range(DOWNLOADS):
        address = f"http://127.0.0.1:{port}/{draw.randint(5, 25)}"
        (folder / f"{number}.url").write_text(f"url = {address}\n")

    inputs = [[f"{number}.txt" for number in range(FILES)],
              [f"project{number}" for number in range(PROJECTS)],
              [f"{number}.url" for number in range(DOWNLOADS)]]
    return dict(zip(KINDS, [*inputs, [name for names in inputs for name in names]]))


def write_entrance(folder: Path, groups: dict[str, Cgroup]) -> None:
    """GNU parallel's job slot picks the node, at less cost than ssh would have."""
    cases = "".join(f"    {turn}) exec taskset -c {core_of(name)} "
                    f"{shlex.join(map(str, group.entrance))} sh work \"$2\" ;;\n"
                    for turn, (name, group) in enumerate(groups.items()))
    (folder / "enter").write_text(f"case $(($1 % {len(groups)})) in\n{cases}esac\n")


def seconds_of(cluster: Cluster, *command: Word) -> float:
    began = time.perf_counter()
    subprocess.run(words(command), env=cluster.environment, cwd=cluster.host.folder, check=True)
    return time.perf_counter() - began


def run_round(turn: int, port: int, kinds: Sequence[str], every: int) -> dict[str, list[float]]:
    """Each kind has a new cluster, in which `--auto` runs first, so it has no history."""
    seconds: dict[str, list[float]] = {}
    for title in kinds:
        with ExitStack() as stack:
            groups = {name: stack.enter_context(closing(Cgroup(cores=cores)))
                      for name, cores in UNEVEN.items()}
            cluster = stack.enter_context(fresh_cluster("--nodes", 0))
            names = write_inputs(cluster.host.folder, port)[title][::every]
            write_entrance(cluster.host.folder, groups)
            random.Random(turn).shuffle(names)
            for name, group in groups.items():
                start_node(cluster, name, group, True)
            cluster.wait_for_metrics()

            parallel = [*peer("parallel"), "--will-cite"]
            commands: list[list[Word]] = [
                ["vagus", "run", "--auto", "sh work"],
                ["vagus", "run", "--policy", "pull", "sh work"],
                [*parallel, "-j4", "sh enter {%} {}"], [*parallel, "-j16", "sh enter {%} {}"]]
            seconds[title] = [seconds_of(cluster, *command, ":::", *names) for command in commands]
    return seconds


def programs(turns: int = ROUNDS, kinds: Sequence[str] = KINDS, every: int = 1) -> Iterator[Row]:
    """With `every` above 1, only each such input is taken."""
    with slow_server() as port:
        rounds = [run_round(turn, port, kinds, every) for turn in range(turns)]
    for title in rounds[0]:
        ours, pull, parallel, overbooked = (median(each[title][way] for each in rounds)
                                            for way in range(4))
        most = 0.5 if title == MIX else 1
        ratio = ours / min(pull, parallel, overbooked)
        part = f", 1 input in {every}," if every > 1 else ""
        yield Row(f"{title}{part} on the uneven cluster, under `--auto`",
                  f"{ours:.1f} s: {ratio:.2f}",
                  f"`pull` {pull:.1f} s; GNU parallel {parallel:.1f} s, and {overbooked:.1f} s "
                  "with four jobs a slot", f"at most {most}", ratio <= most)
