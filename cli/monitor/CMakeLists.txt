vagus_library(cli_monitor SOURCES monitor.c USES lib_control lib_ganglia)
