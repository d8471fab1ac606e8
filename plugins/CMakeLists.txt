# vagus_plugin(NAME FOLDER below-the-build-folder SOURCES file...) builds NAME.so.
function(vagus_plugin name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "SOURCES")
    add_library(plugin_${name} MODULE ${arg_SOURCES})
    set_target_properties(plugin_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
        C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${arg_FOLDER})
    vagus_place_in_layout(plugin_${name} PRIVATE)
endfunction()

vagus_plugin(sensors FOLDER lib/vagus/plugins
    SOURCES sensors/discover.c sensors/reader.c sensors/sensors.c)
target_link_libraries(plugin_sensors PRIVATE Threads::Threads)
vagus_plugin(open_files FOLDER examples/plugins SOURCES examples/open_files.c)
