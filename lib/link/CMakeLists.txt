vagus_library(lib_link SOURCES frame.c link.c USES lib_error lib_pack PkgConfig::event)
