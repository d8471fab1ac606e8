vagus_library(lib_parse SOURCES parse.c USES lib_error m)
