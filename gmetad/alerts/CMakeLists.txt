vagus_library(gmetad_alerts SOURCES alerts.c evaluator.c subjects.c watches.c
    USES gmetad_annotations gmetad_grid gmetad_notify lib_base)
