vagus_library(lib_json SOURCES json.c USES lib_pack PkgConfig::jansson m)
