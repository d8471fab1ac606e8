"""The C API beside Open MPI, MPICH and raw TCP."""
from typing import Iterator

from benchlib import report
from runtime.collectives import allreduce
from runtime.edge import edge
from runtime.messages import bandwidth, empty_tasks, empty_tasks_over_mpi, latency, waiting
from runtime.one_machine import shared_bandwidth, shared_latency
from runtime.placement import busy_node, mandelbrot_loaded, mandelbrot_uneven


def headline() -> Iterator[report.Row]:
    """The main ratios, from fewer rounds."""
    for benchmark in shared_latency, latency, allreduce, empty_tasks:
        yield from benchmark(3)


report.main([shared_latency, shared_bandwidth, latency, waiting, bandwidth, allreduce, empty_tasks,
             empty_tasks_over_mpi, mandelbrot_loaded, mandelbrot_uneven, busy_node, edge, headline])
