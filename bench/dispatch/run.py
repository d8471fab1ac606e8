"""The dispatcher beside xargs and GNU parallel, and its policies beside each other."""
from benchlib import report
from dispatch.overhead import latency, million, throughput
from dispatch.simulated import grid, huge_grid, large_grid
from dispatch.uneven import control, few_tasks, many_tasks, other_counts

report.main([throughput, latency, million, many_tasks, few_tasks, other_counts, control, grid,
             large_grid, huge_grid])
