vagus_library(lib_client SOURCES connection.c handover.c job.c query.c results.c
    USES lib_clock lib_error lib_file lib_hash lib_job lib_link lib_net lib_pack lib_parse lib_state
         PkgConfig::jansson m)
