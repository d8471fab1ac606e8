vagus_library(lib_hash SOURCES hash.c)
