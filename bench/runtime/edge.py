"""Two ranks in private networks that reach only the head, beside a TLS relay of socat."""
import os
from functools import partial
from typing import Callable, Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from harness.edge import Edge
from harness.hosts import Network
from harness.mpi import mpi_environment
from harness.processes import Word
from harness.waiting import wait_for
from runtime.messages import LARGE
from runtime.rig import MPI_NAMES, PROGRAMS, medians

RANK_0_BRIDGED, RANK_PORT, TLS_PORT = "198.18.0.1", 9000, 9001


def start_socats(site: Edge) -> None:
    """As with ours, TLS runs from node to node, and the head only passes bytes on."""
    near, far = site.hosts["b"], site.hosts["a"]
    key, certificate = site.folder / "key.pem", site.folder / "certificate.pem"
    site.head.run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a",
                  "-keyout", key, "-out", certificate)
    settings = site.folder / "openssl.cnf"
    settings.write_text("openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n"
                        "[c]\nCiphersuites = TLS_AES_128_GCM_SHA256\n")
    listen = "fork,reuseaddr,nodelay"
    for host, source, target in [
            (far, f"OPENSSL-LISTEN:{TLS_PORT},{listen},verify=0,cert={certificate},key={key}",
             f"TCP:127.0.0.1:{RANK_PORT},nodelay,retry=500,interval=0.01"),
            (site.head, f"TCP-LISTEN:{TLS_PORT},{listen}", f"TCP:{far.address}:{TLS_PORT},nodelay"),
            (near, f"TCP-LISTEN:{RANK_PORT},{listen}",
             f"OPENSSL:{site.head.address}:{TLS_PORT},verify=0,nodelay")]:
        host.start("socat", "-b", 256 << 10, source, target,
                   env={**os.environ, "OPENSSL_CONF": str(settings)})
        wait_for(lambda: "socat" in host.run("ss", "-Hltnp").stdout, "socat to listen")


def one_way(site: Edge, command: str, program: str, *arguments: Word) -> float:
    mpi = ["--mpi", "openmpi"] if (command, program) == ("mpirun", "tcp") else []
    result = site.cluster.vagus(command, "-n", 2, *mpi, PROGRAMS / f"bench_bounce_{program}",
                                *arguments, env=mpi_environment())
    return float(result.stdout.split()[0])


def rows(site: Edge, measure: str, size: int, trips: int,
         show: Callable[[float], str]) -> Iterator[Row]:
    run = partial(one_way, site)
    work = size, trips, 0
    trials: dict[str, Callable[[], float]] = {
        "bridged": partial(run, "mpirun", "tcp", *work, RANK_0_BRIDGED, "blocking"),
        "`libvagus`": partial(run, "launch", "vagus", *work),
        **{name: partial(run, "mpirun", mpi, *work) for mpi, name in MPI_NAMES.items()},
        **{manner: partial(run, "launch", "tcp", *work, "127.0.0.1", manner)
           for manner in ("blocking", "polling")}}
    seconds = medians(trials)
    for name, what, manner in [("bridged", "a TCP program that blocks", "blocking"),
                               ("`libvagus`", "`libvagus`", "blocking"),
                               *((name, f"{name}, which polls", "polling")
                                 for name in MPI_NAMES.values())]:
        ratio = seconds[name] / seconds[manner]
        yield Row(f"Across the edge, {measure}: {what}", f"{show(seconds[name])}: {ratio:.2f}",
                  f"`socat`, {manner}, {show(seconds[manner])}", "at most 1.5 of its time",
                  ratio <= 1.5)


def edge() -> Iterator[Row]:
    with scratch(Network) as network:
        site = Edge(network, {"a": 1}, {"b": 1})
        start_socats(site)
        yield from rows(site, "8 bytes one way", 8, 1000, lambda time: f"{1e6 * time:.0f} µs")
        yield from rows(site, "4 MiB", LARGE, 30, lambda time: f"{LARGE / time / 1e6:.0f} MB/s")
