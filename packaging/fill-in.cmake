# Runs at installation, for vagus_install_template.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
set(bindir ${prefix}/bin)

# So that a program built with pkg-config alone also runs, where the loader would not look.
set(run_path "")
if(NOT prefix STREQUAL "/usr")
    set(run_path " -Wl,-rpath,\${libdir}")
endif()

string(REPLACE " " "\\ " escaped_prefix "${prefix}")
configure_file(${template} ${finished} @ONLY)
