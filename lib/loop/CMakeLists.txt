vagus_library(lib_loop SOURCES loop.c ready.c USES lib_clock lib_error lib_file PkgConfig::event)
