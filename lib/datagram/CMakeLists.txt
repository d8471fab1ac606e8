vagus_library(lib_datagram SOURCES decode.c encode.c metadata.c value.c USES lib_pack m)
