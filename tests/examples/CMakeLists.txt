vagus_program_test(examples SLOW)
