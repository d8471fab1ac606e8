# commands/NAME.c defines command_NAME. Every other folder is a library that commands share.
vagus_add_subfolders()

file(GLOB command_sources CONFIGURE_DEPENDS commands/*.c)
set(command_table "")
foreach(source IN LISTS command_sources)
    cmake_path(GET source STEM name)
    string(APPEND command_table "COMMAND(${name})\n")
endforeach()
file(CONFIGURE OUTPUT commands.inc CONTENT "${command_table}")

# The linker keeps only what is called; tests/layout checks which libraries that comes to.
set(libraries lib_control lib_ganglia)
get_property(folders DIRECTORY PROPERTY SUBDIRECTORIES)
foreach(folder IN LISTS folders)
    get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
    list(APPEND libraries ${targets})
endforeach()

vagus_program(vagus_cli SOURCES main.c ${command_sources} USES ${libraries})
set_target_properties(vagus_cli PROPERTIES OUTPUT_NAME vagus)
target_include_directories(vagus_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
