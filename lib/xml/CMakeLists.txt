vagus_library(lib_xml SOURCES elements.c reader.c text.c
    USES lib_datagram lib_error lib_pack PkgConfig::xml2 PkgConfig::zlib)
