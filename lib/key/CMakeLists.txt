vagus_library(lib_key SOURCES key.c USES lib_error lib_file PkgConfig::openssl)
