vagus_library(gmond_send SOURCES announcer.c batch.c message.c outlet.c route.c
    USES gmond_config gmond_metric lib_ganglia)
