vagus_library(lib_job SOURCES spec.c outcome.c USES lib_error lib_pack lib_parse)
