"""Half an hour of churn, jobs, viewers, alerts, packet loss and restarts. SOAK_MINUTES changes the
length.

The head's daemons and the first node are restarted in the first third only, since a restart would
hide a leak. Their memory and descriptors are compared between the fourth sixth and the last."""
import os
import random
import signal
import statistics
import time
from collections import defaultdict
from contextlib import closing
from typing import Iterator

from benchlib import report
from benchlib.report import Row
from benchlib.scratch import scratch
from harness.gmetad import rows
from harness.hosts import Network
from soak.site import NODES, PAST_ALERTS, STEP, Site, Usage, usage_of
from soak.traffic import Traffic

SECONDS = 60 * float(os.environ.get("SOAK_MINUTES", 30))
STEADY = ["gmetad", "dispatcher", f"gmond {NODES[0]}", f"worker {NODES[0]}"]
RESTARTS = max(SECONDS / 30, 15)  # at least enough for each steady daemon to have its turn


def disturb(site: Site) -> dict[tuple[str, int], list[Usage]]:
    """Returns the samples of each steady daemon in each sixth of the time."""
    chance = random.Random(1)
    samples: dict[tuple[str, int], list[Usage]] = defaultdict(list)
    start = time.monotonic()
    while (part := (time.monotonic() - start) / SECONDS) < 1:
        if part * RESTARTS > site.restarts + 1:
            early = part < 1 / 3
            names = STEADY if early else [name for name in site.daemons if name not in STEADY]
            site.restart(names[site.restarts % len(names)],
                         chance.choice([signal.SIGKILL, signal.SIGTERM]))
        if part >= 1 / 2 and not samples["gmetad", 3]:
            assert site.count_past_alerts() >= PAST_ALERTS, "the logbook has lost past alerts"
        for name, daemon in site.daemons.items():
            assert daemon.running, f"{name} ended by itself:\n{daemon.log}"
            samples[name, int(part * 6)].append(usage_of(daemon.pid))
        time.sleep(2)
    return samples


def growth(name: str, before: list[Usage], after: list[Usage], ballast: float) -> Row:
    """`ballast` is the memory that the soak has filled on purpose. It earns no allowance."""
    (memory, descriptors), (memory_then, descriptors_then) = (
        [statistics.median(column) for column in zip(*samples)] for samples in (after, before))
    return Row(f"{name.split()[0]}: memory; descriptors",
               f"{memory_then:.1f} to {memory:.1f} MiB; {descriptors_then:.0f} to "
               f"{descriptors:.0f}", "", "flat: within 5% + 0.5 MiB; within 2",
               memory <= memory_then + 0.05 * (memory_then - ballast) + 0.5
               and descriptors <= descriptors_then + 2)


def archived_steps(site: Site, start: float, end: float) -> Row:
    """The witness sends the time, so a step that was filled from elsewhere shows."""
    site.cluster.vagus("flush")
    found = rows(site.cluster.folder / "rrds/vagus/witness/clock.rrd", int(start), int(end), STEP)
    due = [when for when in range(int(start) // STEP * STEP + 3 * STEP, int(end) - 2 * STEP, STEP)
           if not any(down - 2 * STEP < when < up + 3 * STEP
                      for down, up in site.outages["gmetad"])]
    kept = sum(abs(found.get(when, 0) - when) <= 1.5 * STEP for when in due)
    return Row("Steps of one metric in its RRD, away from gmetad's restarts",
               f"{kept} of {len(due)}", "", "all", kept == len(due))


def soak() -> Iterator[Row]:
    with scratch(Network) as network:
        site = Site(network)
        start = time.time()
        with closing(Traffic(site)) as traffic:
            samples = disturb(site)
            end = time.time()
        counts = traffic.counts
        yield Row(f"{SECONDS / 60:.0f} minutes",
                  f"{site.restarts} restarts, {counts['hosts']:,} hosts, "
                  f"{counts['metrics']:,} metric names and {counts['devices']:,} devices come and "
                  f"gone, {len(site.webhook.states['worn']):,} changes of the devices' alerts, "
                  f"{counts['viewers']:,} viewers")
        for name in STEADY:
            yield growth(name, samples[name, 3], samples[name, 5],
                         traffic.logbook_mib if name == "gmetad" else 0)
        for measure, kind in [("Jobs with each result exactly once", "jobs"),
                              ("HTTP requests answered, away from restarts", "requests"),
                              ("Incidents with their drain, reload and messages", "incidents")]:
            yield Row(measure, f"{counts[kind] - counts[f'failed {kind}']:,} of {counts[kind]:,}",
                      "", "all", counts[kind] > 0 and not counts[f"failed {kind}"])
        kept, written = traffic.incidents.count_kept_notes(), len(traffic.incidents.notes)
        yield Row("Notes kept", f"{kept} of {written}", "", "all", kept == written)
        yield archived_steps(site, start, end)


report.main([soak])
