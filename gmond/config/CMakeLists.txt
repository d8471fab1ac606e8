# The default configuration is kept as the text that `gmond -t` prints.
foreach(part IN ITEMS channels groups)
    file(READ default_${part}.conf text HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${text}")
    file(CONFIGURE OUTPUT default_${part}.inc CONTENT "${bytes}0\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS default_${part}.conf)
endforeach()

vagus_library(gmond_config SOURCES acl.c config.c plugin_rules.c schema.c text.c
    USES lib_ganglia PkgConfig::confuse)
target_include_directories(gmond_config PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
