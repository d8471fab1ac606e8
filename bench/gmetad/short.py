"""CPU for each stored sample in a short run, from an empty folder to the last write."""
import os
import signal
import time
from pathlib import Path
from typing import Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from gmetad.crowd import METRICS, SHORT_RRAS, host_name, serve_xml
from gmetad.storing import compared, rras_line
from harness.gmetad import Gmetad, rows
from harness.hosts import Host

HOSTS, STEP, SECONDS = 300, 2, 40


def microseconds_a_sample(host: Host, folder: Path, stock: bool) -> float:
    source, = serve_xml(HOSTS, ["c"])
    began = int(time.time())
    gmetad = Gmetad(host, folder, f'data_source "c" {STEP} {source.endpoint}',
                    rras_line(SHORT_RRAS), stock=stock)
    time.sleep(SECONDS)
    source.close()
    if stock:
        time.sleep(STEP)
    else:
        gmetad.flush()
    gmetad.daemon.send(signal.SIGTERM)
    used = os.wait4(gmetad.daemon.pid, 0)[2]

    assert rows(gmetad.rrds / "c" / host_name(HOSTS - 1) / f"{METRICS[-1]}.rrd", began,
                began + SECONDS, STEP), "nothing was stored"
    return (used.ru_utime + used.ru_stime) / (len(source.read_at) * HOSTS * len(METRICS)) * 1e6


def short_run() -> Iterator[Row]:
    with scratch(Host) as host:
        ours, stock = (microseconds_a_sample(host, host.folder / str(is_stock), is_stock)
                       for is_stock in (False, True))
    yield compared(f"CPU a stored sample, polled: {HOSTS} hosts for {SECONDS} s, files made too",
                   "µs", ours, stock, 5)
