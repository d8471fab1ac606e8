# Under emulation, programs with sanitizers would take many minutes.
if(NOT VAGUS_SANITIZE)
    vagus_program_test(systemd SLOW)
    set_tests_properties(vm/systemd PROPERTIES PROCESSORS 2 TIMEOUT 600)
    vagus_program_test(netboot SLOW)
endif()
