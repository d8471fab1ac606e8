vagus_library(gmond_listen SOURCES clients.c listeners.c
    USES gmond_config gmond_send lib_ganglia)
