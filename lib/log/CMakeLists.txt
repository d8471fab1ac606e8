vagus_library(lib_log SOURCES log.c USES lib_clock lib_error)
