vagus_library(lib_file SOURCES file.c folder.c USES lib_error lib_pack)
