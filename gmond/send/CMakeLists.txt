vagus_library(gmond_send SOURCES announcer.c message.c outlet.c route.c
    USES gmond_config gmond_metric lib_hash lib_log lib_loop lib_offload lib_udp)
