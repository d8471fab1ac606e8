vagus_library(gmond_plugin
    SOURCES child.c finder.c health.c launch.c lines.c module.c plugin.c plugins.c rules.c
        sample.c scanner.c trial.c words.c
    USES gmond_collect gmond_schedule gmond_send lib_base)
