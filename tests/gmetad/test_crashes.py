"""After a kill or a power loss at any moment, every sample older than 2 s is there."""
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.gmetad import Source, cluster_xml, host_xml, metric_xml, rows
from harness.power import Power

PROMISE_SECONDS = 2
HOSTS, METRICS = 4, 20  # more files than the writer visits in a second
DELAYS = [1, 2, 600]  # from a checkpoint in every sweep to none


def value(poll, host, metric):
    return (poll * 7919 + host * 101 + metric * 13) % 1000


def crash_repeatedly(start, folder, past, seed, crashes):
    chance = random.Random(seed)
    source = Source(lambda n: cluster_xml("c", past + n, [
        host_xml(f"h{host}", *(metric_xml(f"m{metric}", value(n, host, metric))
                               for metric in range(METRICS))) for host in range(HOSTS)]))
    power = Power(folder / "rrds")
    gmetad = start(f'data_source "c" 1 {source.endpoint}', f"max_write_delay {DELAYS[seed % 3]}",
                   folder=folder, entrance=power.entrance)
    promised, earlier_polls = set(), 0
    for crash in range(crashes):
        if crash == 0:
            source.wait_for_poll(1)
        time.sleep(chance.uniform(PROMISE_SECONDS + 0.1 if crash == 0 else 0, 5))
        promised |= {poll for poll, read in source.read_at.copy().items()
                     if poll > earlier_polls and time.monotonic() - read > PROMISE_SECONDS}
        gmetad.daemon.stop(signal.SIGKILL)
        kind = (seed + crash) % 3
        if kind > 0:
            power.cut(chance if kind == 2 else None)
        earlier_polls = source.polls + 1  # one may have been on its way
        gmetad.start()
    gmetad.flush()
    assert gmetad.daemon.stop() == 0

    last = source.polls
    assert promised
    for host in range(HOSTS):
        for metric in range(METRICS):
            path = gmetad.rrds / f"c/h{host}/m{metric}.rrd"
            fine = rows(path, past, past + last)
            assert {poll: fine.get(past + poll) for poll in promised} == {
                poll: value(poll, host, metric) for poll in promised}, path
            # The rows that consolidate must not have counted anything twice, or missed it.
            for end, mean in rows(path, past, past + last, step=4).items():
                known = [fine[when] for when in range(end - 3, end + 1) if when in fine]
                assert mean == pytest.approx(sum(known) / len(known)), (path, end)


@pytest.mark.parametrize("lanes, crashes", [(3, 2), pytest.param(6, 25, marks=pytest.mark.slow)])
def test_nothing_promised_is_lost(start, tmp_path, past, lanes, crashes):
    """A third each are kills, power losses, and power losses that keep random unsynced pages."""
    with ThreadPoolExecutor(lanes) as threads:
        list(threads.map(lambda seed: crash_repeatedly(start, tmp_path / f"lane{seed}", past, seed,
                                                       crashes), range(lanes)))
