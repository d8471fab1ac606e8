vagus_library(gmetad_snapshot SOURCES snapshot.c USES lib_base)
