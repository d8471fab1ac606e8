# Under emulation, programs with sanitizers would take many minutes.
if(NOT VAGUS_SANITIZE)
    vagus_program_test(systemd)
    vagus_program_test(netboot SLOW)
endif()
