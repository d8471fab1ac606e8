vagus_library(gmond_reply SOURCES reply.c USES lib_base)
vagus_program(vagus-plugin-launcher FOLDER libexec/vagus SOURCES launcher.c USES lib_base)
vagus_program(vagus-plugin-host FOLDER libexec/vagus SOURCES plugin_host.c USES gmond_reply)
vagus_program(vagus-textfile-reader FOLDER libexec/vagus SOURCES textfile_reader.c USES gmond_reply)

vagus_program(vagus-module-host FOLDER libexec/vagus SOURCES module_host.c libganglia.c
    USES gmond_config gmond_reply)
# Modules expect to find APR, libconfuse, libm and these functions of libganglia in the process.
target_link_libraries(vagus-module-host PRIVATE
    -Wl,--push-state,--no-as-needed PkgConfig::apr m -Wl,--pop-state)
target_link_options(vagus-module-host PRIVATE
    LINKER:--dynamic-list=${CMAKE_CURRENT_SOURCE_DIR}/libganglia.list)

configure_file(python_host.py ${PROJECT_BINARY_DIR}/libexec/vagus/vagus-python-host COPYONLY)
