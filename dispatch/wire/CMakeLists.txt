vagus_library(dispatch_wire SOURCES wire.c tunnels.c users.c
    USES lib_control)
