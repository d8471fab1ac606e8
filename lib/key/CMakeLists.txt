vagus_library(lib_key SOURCES key.c USES lib_digest lib_error lib_file PkgConfig::nettle)
