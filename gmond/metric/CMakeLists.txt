vagus_library(gmond_metric SOURCES metric.c USES lib_ganglia)
