vagus_library(lib_clock SOURCES clock.c)
