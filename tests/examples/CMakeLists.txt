vagus_program_test(examples SLOW)
vagus_program_test(manual)
