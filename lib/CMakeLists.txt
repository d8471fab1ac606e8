# Programs take from these archives only what they call; tests/layout checks what each then loads.
vagus_layer(lib_base FOLDER base
    USES PkgConfig::event PkgConfig::jansson PkgConfig::zlib Threads::Threads m)
if(NOT VAGUS_LIBRARY_ONLY)
    vagus_layer(lib_ganglia FOLDER ganglia USES lib_base PkgConfig::xml2)
    vagus_layer(lib_sql FOLDER sql USES lib_base PkgConfig::sqlite)
    vagus_layer(lib_gpu FOLDER gpu USES lib_base ${CMAKE_DL_LIBS})
endif()
vagus_layer(lib_control FOLDER control
    USES lib_base lib_schema PkgConfig::event_openssl PkgConfig::openssl PkgConfig::nettle)

# The C for the schema. As a system header it is not linted.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/vagus.pb-c.c ${generated}/vagus.pb-c.h
    COMMAND ${VAGUS_PROTOC} --c_out=${generated} -I. -I${protobuf_c_INCLUDEDIR} vagus.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/control DEPENDS control/vagus.proto)
vagus_library(lib_schema SOURCES ${generated}/vagus.pb-c.c USES PkgConfig::protobuf_c)
target_include_directories(lib_schema SYSTEM PUBLIC ${generated})
