vagus_library(cli_follow SOURCES bar.c enqueue.c follow.c interrupts.c joblog.c printer.c report.c screen.c standin.c
    USES cli_command cli_input cli_listing cli_request lib_control m)
