vagus_program(bench_accept FOLDER bench/bin SOURCES accept.c USES vagus)
