vagus_library(cli_monitor SOURCES logbook.c monitor.c USES cli_command cli_listing lib_control lib_ganglia)
