if(NOT VAGUS_SANITIZE MATCHES thread)
    vagus_program_test(executor)
    vagus_program_test(faults)
endif()

# The library's part in these is what the two above have.
if(NOT VAGUS_SANITIZE)
    vagus_program_test(tools SLOW)
endif()
