vagus_library(lib_journal SOURCES journal.c segment.c USES lib_error lib_file lib_pack PkgConfig::zlib)
