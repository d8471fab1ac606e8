vagus_library(lib_error SOURCES error.c)
