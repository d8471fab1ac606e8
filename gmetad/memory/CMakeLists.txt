vagus_library(gmetad_memory SOURCES memory.c record.c USES gmetad_alerts gmetad_snapshot lib_base)
