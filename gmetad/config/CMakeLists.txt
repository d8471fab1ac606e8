vagus_library(gmetad_config
    SOURCES alerting.c condition.c config.c directives.c explain.c lists.c syntax.c
    USES gmetad_archive lib_ganglia)
