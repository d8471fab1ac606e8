# libvagus: the runtime, farms and advice, with all that they use of lib/ hidden inside.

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

vagus_shared_library(vagus EXPORTS vagus.map SOURCES version.c
    USES $<LINK_LIBRARY:WHOLE_ARCHIVE,dispatch_farm,dispatch_advice,runtime_calls>)

# Nothing inside calls the public functions, so their archives are taken whole.
set_target_properties(vagus PROPERTIES
    LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,dispatch_farm,dispatch_advice,runtime_calls")
