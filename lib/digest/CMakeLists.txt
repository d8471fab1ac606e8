vagus_library(lib_digest SOURCES digest.c USES PkgConfig::nettle)
