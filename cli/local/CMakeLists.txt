vagus_library(cli_local SOURCES local.c
    USES cli_cluster lib_client lib_error lib_file lib_key lib_log lib_pack lib_state)
