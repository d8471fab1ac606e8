vagus_program(vagus-painter FOLDER libexec/vagus SOURCES paint.c
    USES lib_error lib_file lib_pack PkgConfig::rrd)
vagus_library(gmetad_graph SOURCES graph.c painter.c USES lib_error lib_file lib_json lib_pack m)
add_dependencies(gmetad_graph vagus-painter)
