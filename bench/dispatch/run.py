"""The dispatcher beside xargs and GNU parallel, at scale, and its policies beside each other."""
from typing import Iterator

from benchlib import report
from dispatch.overhead import latency, million, throughput
from dispatch.pipelines import traces
from dispatch.programs import MIX, programs
from dispatch.queued import behind, busy, mixed, unmet
from dispatch.remote import do, large_file, small_files
from dispatch.sharing import month
from dispatch.simulated import grid, huge_grid, large_grid
from dispatch.sizes import chain, million_jobs, mix_running, workers
from dispatch.standby import takeover
from dispatch.uneven import control, few_tasks, many_tasks
from dispatch.unsized import caught, computing, hungry, waiting


def headline() -> Iterator[report.Row]:
    yield from throughput(turns=3)
    yield from many_tasks(turns=1)
    yield from control(turns=1)
    yield from programs(turns=1, kinds=[MIX], every=2)


report.main([throughput, latency, million, behind, unmet, busy, mixed, million_jobs, chain,
             mix_running, workers, many_tasks, few_tasks, control, grid, large_grid, huge_grid,
             month, hungry, traces, waiting, computing, caught, programs, do, large_file,
             small_files, takeover, headline])
