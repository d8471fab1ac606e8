vagus_program(vagus-painter FOLDER libexec/vagus SOURCES paint.c
    USES lib_base PkgConfig::rrd)
vagus_library(gmetad_graph SOURCES graph.c painter.c USES lib_base m)
add_dependencies(gmetad_graph vagus-painter)
