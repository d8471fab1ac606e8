vagus_library(gmetad_ports SOURCES ports.c reply.c request.c trust.c
    USES gmetad_grid gmetad_lookup lib_ganglia)
