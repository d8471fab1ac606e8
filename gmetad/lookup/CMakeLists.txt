vagus_library(gmetad_lookup SOURCES lookup.c USES lib_loop lib_net lib_offload)
