vagus_library(cli_nettest
    SOURCES matrix.c probe.c responder.c survey.c
    USES lib_client lib_clock lib_file lib_json lib_log lib_net lib_template Threads::Threads)
