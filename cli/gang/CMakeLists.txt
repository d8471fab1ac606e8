vagus_library(cli_gang SOURCES gang.c here.c mpi.c
    USES cli_command cli_follow cli_listing cli_local cli_request lib_client lib_clock lib_log lib_loop lib_parse
         lib_ranks lib_template)
