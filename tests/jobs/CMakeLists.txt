vagus_program(jobs_test_program FOLDER tests/bin SOURCES jobs.c USES vagus)
vagus_program(pool_test_program FOLDER tests/bin SOURCES pool.c USES vagus)
vagus_program_test(library)
