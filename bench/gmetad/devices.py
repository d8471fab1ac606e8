"""1,000 GPU nodes, and 100 rules over 10,000 hosts, each beside Prometheus."""
import subprocess
import time
from pathlib import Path
from typing import Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from gmetad.crowd import (DEFAULT_RRAS, DESCRIBED, METRICS, SHORT_RRAS, host_name, make_archive,
                          sending)
from gmetad.prometheus import Prometheus, exporting
from gmetad.scale import drops
from gmetad.storing import CYCLE, STEP, Window, rras_line
from gmetad.usage import peak_megabytes, usage
from harness.gmetad import PORTS, Gmetad
from harness.hosts import Host
from harness.spoof import Metric

# A label's name, how many devices have it, and how many families each of them has.
DEVICES = [("gpu", 8, 20), ("device", 12, 10), ("mount", 10, 4), ("port", 5, 10)]
GPU_NODE = [*DESCRIBED, *(
    Metric(f"{label}_figure_{family}_{device}", "%", label, "A figure of a device", "float",
           family=f"{label}_figure_{family}", labels=((label, str(device)),))
    for label, devices, families in DEVICES for family in range(families)
    for device in range(devices))]
RULE_STEPS = 12


def megabytes_in(folder: Path) -> float:
    listed = subprocess.run(["du", "-s", "--block-size=1", folder], check=True, capture_output=True)
    return int(listed.stdout.split()[0]) / 1e6


def gpu_nodes() -> Iterator[Row]:
    hosts, port, count = 1000, next(PORTS), len(GPU_NODE)
    with scratch(Host) as host, exporting(GPU_NODE, hosts, 1) as targets:
        make_archive(host.folder / "sizing", 1, STEP, DEFAULT_RRAS, ["one"])
        usual_bytes = (host.folder / "sizing" / host_name(0) / "one.rrd").stat().st_size
        make_archive(host.folder / "rrds/c", hosts, STEP, SHORT_RRAS,
                     [str(metric.name) for metric in GPU_NODE])
        gmetad = Gmetad(host, host.folder, f'listen "c" {STEP} 127.0.0.1:{port}',
                        rras_line(SHORT_RRAS), f"max_write_delay {CYCLE}", "default_alerts on")
        prometheus = Prometheus(host, host.folder / "prometheus", targets, STEP)
        with sending(port, hosts, STEP, GPU_NODE):
            time.sleep(CYCLE + STEP)
            window, before, scraped = Window(gmetad), usage(prometheus.daemon), prometheus.samples()
            time.sleep(CYCLE)
            ours, written = window.close(hosts, count)
            theirs, scraped = usage(prometheus.daemon).since(before), prometheus.samples() - scraped
        dropped = drops(gmetad)
        memory, their_memory = peak_megabytes(gmetad.daemon), peak_megabytes(prometheus.daemon)
        disk, their_disk = megabytes_in(gmetad.rrds), megabytes_in(prometheus.data)

    due = hosts * count * ours.seconds / STEP
    assert min(written, scraped) > 0.95 * due, f"of {due} samples: {written} and {scraped}"
    cores = ours.cpu_seconds / ours.seconds
    yield Row(f"1,000 GPU nodes of {count} series, all stored: cores", f"{cores:.3f}",
              f"Prometheus {theirs.cpu_seconds / theirs.seconds:.3f}", "1/2", cores < 0.5)
    yield Row("The same: peak memory", f"{memory:,.0f} MB", f"{their_memory:,.0f} MB", "1 GB",
              memory < 1000)
    yield Row("The same: datagrams and samples dropped", f"{dropped}", "", "0", dropped == 0)
    yield Row("The same: written a second", f"{ours.written_bytes / ours.seconds / 1e6:.1f} MB",
              f"{theirs.written_bytes / theirs.seconds / 1e6:.2f} MB")
    yield Row("The same: disk", f"{disk:,.0f} MB with short RRAs; "
              f"{usual_bytes * hosts * count / 1e9:.0f} GB with the default, for a year",
              f"{their_disk:,.0f} MB after {2 * CYCLE // 60} minutes, and growing")


def rule(number: int) -> str:
    """Both sides read it alike. Values lie evenly from 0 to 100, so each holds for about one
    host in a hundred at any time, and then waits for its five minutes."""
    one, other = METRICS[number % 30], METRICS[(number * 7 + 1) % 30]
    forms = [f"{one} > 99", f"{one} / {other} < 0.02", f"{one} > 90 and {other} < 10",
             f"{one} + {other} > 186"]
    return forms[number % len(forms)]


def rules() -> Iterator[Row]:
    hosts, ports = 10_000, [next(PORTS), next(PORTS)]
    own_rules = [f"{rule(number)} for 5m" for number in range(100)]
    their_rules = [rule(number) for number in range(100)]
    with scratch(Host) as host, exporting(DESCRIBED, 100, hosts // 100) as targets:
        lines = [f'alert r{number} "{text}"' for number, text in enumerate(own_rules)]
        gmetads = [Gmetad(host, host.folder / f"gmetad{port}", "write_rrds off",
                          f'listen "c" {STEP} 127.0.0.1:{port}', *more)
                   for port, more in zip(ports, [lines, lines[:0]])]
        peers = [Prometheus(host, host.folder / f"prometheus{len(texts)}", targets, STEP, texts)
                 for texts in (their_rules, their_rules[:0])]
        daemons = [*(each.daemon for each in gmetads), *(each.daemon for each in peers)]
        with sending(ports[0], hosts, STEP, also_to=ports[1:]):
            time.sleep(4 * STEP)
            windows, before = [Window(each) for each in gmetads], [usage(each) for each in daemons]
            time.sleep(RULE_STEPS * STEP)
            used = [usage(each).since(earlier) for each, earlier in zip(daemons, before)]
            for window in windows:
                window.close(hosts)
        assert not gmetads[0].status()["problems"], "some rule matched nothing"
        assert peers[0].figure("prometheus_rule_evaluation_failures_total") == 0
        missed = peers[0].figure("prometheus_rule_group_iterations_missed_total")

    cores = [each.cpu_seconds / each.seconds for each in used]
    ours, theirs = cores[0] - cores[1], cores[2] - cores[3]
    yield Row("100 rules over 10,000 hosts: share of a core", f"{ours:.1%}",
              f"Prometheus {theirs:.1%}" + (f", with {missed:.0f} rounds missed" if missed else ""),
              "2%", ours < 0.02)
