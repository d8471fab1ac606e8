vagus_library(lib_model SOURCES apply.c descriptions.c host.c model.c roster.c series.c
    USES lib_datagram lib_hash lib_pack)
