vagus_library(gmetad_carbon SOURCES carbon.c line.c USES gmetad_grid gmetad_lookup lib_base)
