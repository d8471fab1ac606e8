vagus_library(gmetad_expected SOURCES expected.c USES gmetad_grid lib_base)
