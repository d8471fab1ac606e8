vagus_program(bench_grid FOLDER bench/bin SOURCES grid.c USES dispatch_simulator lib_base)
vagus_program(bench_month FOLDER bench/bin SOURCES month.c USES dispatch_simulator lib_base)
vagus_program(bench_burn FOLDER bench/bin SOURCES burn.c USES lib_base)
vagus_program(bench_spawn FOLDER bench/bin SOURCES spawn.c USES lib_base)
vagus_program(bench_nodes FOLDER bench/bin
    SOURCES nodes/attempts.c nodes/gauges.c nodes/main.c nodes/node.c USES dispatch_wire lib_ganglia)
vagus_program(bench_submit FOLDER bench/bin SOURCES submit/main.c submit/workload.c
    USES dispatch_wire)
