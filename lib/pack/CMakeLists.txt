vagus_library(lib_pack SOURCES pack.c unpack.c)
