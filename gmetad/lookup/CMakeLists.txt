vagus_library(gmetad_lookup SOURCES lookup.c USES lib_base)
