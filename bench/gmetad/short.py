"""The measures of storing that take only minutes."""
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

from benchlib.report import Row
from benchlib.scratch import scratch
from gmetad.crowd import DEFAULT_RRAS, METRICS, SHORT_RRAS, host_name, make_archive, serve_xml
from gmetad.storing import (LONG_CYCLE_STEPS, RRDCACHED_STEPS, Scale, bytes_rows, compared,
                            polled_by_ours, polled_by_stock, rras_line)
from harness.gmetad import Gmetad, rows
from harness.hosts import Host

HOSTS, STEP, SECONDS = 300, 2, 40


def microseconds_a_sample(host: Host, folder: Path, stock: bool) -> float:
    """From an empty folder to the last write."""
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
    seconds: float = used.ru_utime + used.ru_stime
    return seconds / (len(source.read_at) * HOSTS * len(METRICS)) * 1e6


def short_run() -> Iterator[Row]:
    with scratch(Host) as host:
        ours, stock = (microseconds_a_sample(host, host.folder / str(is_stock), is_stock)
                       for is_stock in (False, True))
    yield compared(f"CPU a stored sample, polled: {HOSTS} hosts for {SECONDS} s, files made too",
                   "µs", ours, stock, 5)


def headline() -> Iterator[Row]:
    """Bytes depend on how many samples a visit to a file brings, and not on the step, as long as
    the kernel has written the file out between visits, which it does within 35 s."""
    # With fewer hosts, gmetad would keep their files fresh in place of saving writes.
    ours, stock = Scale(hosts=150, step=1), Scale(hosts=100, step=2)
    with scratch(Host) as host, ThreadPoolExecutor() as threads:
        for name, scale in ("ours", ours), ("cached", stock), ("equal", stock):
            make_archive(host.folder / name / "rrds/c", scale.hosts, scale.step, DEFAULT_RRAS)
        polled = threads.submit(polled_by_ours, host, host.folder / "ours", ours)
        equal = threads.submit(polled_by_stock, host, host.folder / "equal", LONG_CYCLE_STEPS,
                               stock)
        yield from short_run()
        cached = polled_by_stock(host, host.folder / "cached", RRDCACHED_STEPS, stock)
        yield from bytes_rows(polled.result(), cached, equal.result())
