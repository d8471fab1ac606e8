vagus_library(gmetad_alerts SOURCES alerts.c commands.c USES gmetad_grid lib_base)
