vagus_program_test(hung_mount SLOW)
vagus_program_test(leftovers)
vagus_program_test(scratch SLOW)
vagus_program_test(recovery SLOW)
