vagus_library(lib_offload SOURCES offload.c USES lib_error PkgConfig::event Threads::Threads)
