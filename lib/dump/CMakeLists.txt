vagus_library(lib_dump SOURCES dump.c markup.c
    USES lib_clock lib_file lib_loop lib_model lib_pack PkgConfig::zlib)
