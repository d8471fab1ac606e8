vagus_program(bench_flood FOLDER bench/bin SOURCES flood.c USES lib_clock lib_datagram lib_net lib_parse)
