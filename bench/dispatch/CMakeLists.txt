vagus_program(bench_grid FOLDER bench/bin SOURCES grid.c USES dispatch_simulator lib_base)
vagus_program(bench_burn FOLDER bench/bin SOURCES burn.c USES lib_base)
