vagus_library(gmetad_daemon
    SOURCES adopt.c daemon.c figures.c health.c parts.c requests.c status.c view.c
    USES gmetad_alerts gmetad_carbon gmetad_expected gmetad_feed gmetad_grid gmetad_input
        gmetad_memory gmetad_ports gmetad_slurm lib_base)
