vagus_program_test(bench)
vagus_program_test(harness)
vagus_program_test(tree)
