"""The C API beside Open MPI, MPICH and raw TCP."""
from benchlib import report
from runtime.edge import edge
from runtime.messages import bandwidth, empty_tasks, latency, waiting
from runtime.placement import busy_node, mandelbrot

report.main([latency, waiting, bandwidth, empty_tasks, mandelbrot, busy_node, edge])
