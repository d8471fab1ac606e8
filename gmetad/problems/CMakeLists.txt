vagus_library(gmetad_problems SOURCES problems.c USES lib_base)
