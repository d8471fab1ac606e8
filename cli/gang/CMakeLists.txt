vagus_library(cli_gang SOURCES gang.c here.c mpi.c
    USES cli_command cli_follow cli_listing cli_local cli_request lib_control)
