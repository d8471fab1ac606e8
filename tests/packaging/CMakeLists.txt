vagus_program_test(install)
vagus_program_test(debs)
vagus_program_test(develop)

# Sanitizers would add nothing to it but time.
if(NOT VAGUS_SANITIZE)
    vagus_program_test(rpms)
endif()
