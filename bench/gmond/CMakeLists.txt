vagus_program(bench_flood FOLDER bench/bin SOURCES flood.c USES lib_ganglia)
