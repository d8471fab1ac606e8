# Runs at installation, for vagus_install_template.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}" ABSOLUTE)
set(bindir ${prefix}/bin)

# So that a program built with pkg-config alone also runs, where the loader would not look.
set(run_path "")
if(NOT prefix STREQUAL "/usr")
    set(run_path " -Wl,-rpath,\${libdir}")
endif()

foreach(folder IN ITEMS libdir includedir)
    cmake_path(ABSOLUTE_PATH ${folder} BASE_DIRECTORY "${prefix}")
    string(REPLACE " " "\\ " ${folder} "${${folder}}")
endforeach()

cmake_path(ABSOLUTE_PATH finished BASE_DIRECTORY "${prefix}")
message(STATUS "Installing: $ENV{DESTDIR}${finished}")
configure_file("${template}" "$ENV{DESTDIR}${finished}" @ONLY NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${finished}")
