vagus_library(dispatch_wire SOURCES wire.c tunnels.c users.c
    USES lib_file lib_hash lib_job lib_link lib_loop lib_offload lib_parse)
