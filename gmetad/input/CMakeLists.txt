vagus_library(gmetad_input SOURCES channel.c ingest.c source.c
    USES gmetad_grid gmetad_lookup lib_ganglia)
