vagus_program_test(install)
vagus_program_test(debs)
vagus_program_test(develop)
vagus_program_test(rpms)
