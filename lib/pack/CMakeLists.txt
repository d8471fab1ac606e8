vagus_library(lib_pack SOURCES pack.c string_list.c unpack.c)
