# Libraries and programs, and the rule of which top folder may use which.
#
# A target sees the headers of its own top folder ("collect/cpu.h" in gmond/) and of the targets
# that it USES, so an include against the layout does not compile.

set(VAGUS_lib_MAY_USE "")
set(VAGUS_plugins_MAY_USE "")
set(VAGUS_gmond_MAY_USE lib)
set(VAGUS_web_MAY_USE lib)
set(VAGUS_gmetad_MAY_USE lib web)
set(VAGUS_runtime_MAY_USE lib)
set(VAGUS_dispatch_MAY_USE lib runtime)
set(VAGUS_cli_MAY_USE lib)
set(VAGUS_examples_MAY_USE runtime dispatch)
set(VAGUS_bench_MAY_USE lib gmond web gmetad runtime dispatch)
set(VAGUS_tests_MAY_USE lib gmond web gmetad runtime dispatch cli)

function(vagus_place_in_layout target scope)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    string(REGEX REPLACE "/.*" "" part ${folder})
    set_target_properties(${target} PROPERTIES VAGUS_PART ${part})
    target_include_directories(${target} ${scope}
        ${PROJECT_SOURCE_DIR}/${part} ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${target} ${scope} ${ARGN})

    # Deferred, since a target may be named before it is defined.
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${PROJECT_SOURCE_DIR}]]
                              CALL vagus_check_layout ${target} ${part} ${ARGN})")
endfunction()

function(vagus_check_layout target part)
    foreach(used IN LISTS ARGN)
        if(TARGET ${used})
            get_target_property(used_part ${used} VAGUS_PART)
            if(used_part AND NOT used_part STREQUAL part
               AND NOT used_part IN_LIST VAGUS_${part}_MAY_USE)
                message(FATAL_ERROR "${target} in ${part}/ may not use ${used} from ${used_part}/")
            endif()
        endif()
    endforeach()
endfunction()

# vagus_library(NAME SOURCES file... [USES target...])
function(vagus_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    add_library(${name} STATIC ${arg_SOURCES})
    set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden)
    vagus_place_in_layout(${name} PUBLIC ${arg_USES})
endfunction()

# vagus_layer(NAME FOLDER folder [USES target...])
#
# A library of all the C below one folder. Layers in one top folder could see each other's headers,
# so the build also checks that this one includes only those of the layers that it USES.
function(vagus_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "USES")
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${arg_FOLDER}/*.[ch])
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${arg_FOLDER})
    string(REGEX MATCH "^[^/]+/(.*)" folder ${folder})
    set(allowed ${CMAKE_MATCH_1})
    foreach(used IN LISTS arg_USES)
        if(TARGET ${used})
            get_target_property(folders ${used} VAGUS_MAY_INCLUDE)
            if(folders)
                list(APPEND allowed ${folders})
            endif()
        endif()
    endforeach()
    list(REMOVE_DUPLICATES allowed)

    set(checker ${PROJECT_SOURCE_DIR}/cmake/check-includes.cmake)
    add_custom_command(OUTPUT ${name}.checked
        COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/${folder} "-DALLOWED=${allowed}"
                -P ${checker}
        COMMAND ${CMAKE_COMMAND} -E touch ${name}.checked
        DEPENDS ${files} ${checker} VERBATIM)
    vagus_library(${name} SOURCES ${files} ${name}.checked USES ${arg_USES})
    set_target_properties(${name} PROPERTIES VAGUS_MAY_INCLUDE "${allowed}")
endfunction()

# vagus_shared_library(NAME EXPORTS version-script SOURCES file... [USES target...])
function(vagus_shared_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORTS" "SOURCES;USES")
    set(exports ${CMAKE_CURRENT_SOURCE_DIR}/${arg_EXPORTS})
    add_library(${name} SHARED ${arg_SOURCES})
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
        C_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
    vagus_place_in_layout(${name} PRIVATE ${arg_USES})
    target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_options(${name} PRIVATE
        LINKER:--version-script=${exports} LINKER:--no-undefined-version LINKER:-z,defs)
endfunction()

# vagus_program(NAME [FOLDER below-the-build-folder] SOURCES file... [USES target...])
function(vagus_program name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "SOURCES;USES")
    add_executable(${name} ${arg_SOURCES})
    if(arg_FOLDER)
        set_target_properties(${name} PROPERTIES
            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${arg_FOLDER})
    endif()
    vagus_place_in_layout(${name} PRIVATE ${arg_USES})
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
macro(vagus_add_subfolders)
    file(GLOB subfolder_lists CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(subfolder_list IN LISTS subfolder_lists)
        cmake_path(GET subfolder_list PARENT_PATH subfolder)
        add_subdirectory(${subfolder})
    endforeach()
endmacro()
