vagus_library(gmetad_daemon SOURCES daemon.c figures.c view.c
    USES gmetad_feed gmetad_grid gmetad_input)
