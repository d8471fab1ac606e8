vagus_library(cli_local SOURCES local.c
    USES cli_cluster lib_control)
