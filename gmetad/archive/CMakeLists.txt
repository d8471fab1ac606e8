vagus_library(gmetad_archive
    SOURCES archive.c budget.c create.c fetch.c header.c index.c lock.c names.c room.c updates.c
        young.c
    USES lib_base PkgConfig::rrd PkgConfig::zlib Threads::Threads m)
