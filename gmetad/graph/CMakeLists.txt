vagus_library(gmetad_graph SOURCES graph.c USES lib_error lib_json lib_pack PkgConfig::rrd m)
