vagus_library(cli_nettest
    SOURCES matrix.c probe.c responder.c survey.c
    USES lib_control Threads::Threads)
