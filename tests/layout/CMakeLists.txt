vagus_program_test(harness)
