vagus_program(gmetric SOURCES gmetric.c USES gmond_plugin gmond_send)
vagus_program(gstat SOURCES gstat.c roll.c USES lib_ganglia)
