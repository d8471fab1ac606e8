vagus_library(gmetad_grid SOURCES grid.c history.c member.c namesakes.c recent.c summary.c sweep.c tracks.c
    USES gmetad_config gmetad_store lib_ganglia)
