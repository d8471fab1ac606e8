# The package lies beside a link to the library, in build/python as where it is installed.
set(package ${PROJECT_BINARY_DIR}/python/vagus)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS vagus/*.py vagus/py.typed)
foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME name)
    configure_file(${source} ${package}/${name} COPYONLY)
endforeach()
file(CREATE_LINK ../../lib/libvagus.so.0 ${package}/libvagus.so SYMBOLIC)

set(installed lib/python3/dist-packages/vagus)
file(RELATIVE_PATH library /${installed} /${CMAKE_INSTALL_LIBDIR}/libvagus.so.0)
file(CREATE_LINK ${library} ${CMAKE_CURRENT_BINARY_DIR}/libvagus.so SYMBOLIC)
install(FILES ${sources} ${CMAKE_CURRENT_BINARY_DIR}/libvagus.so
    DESTINATION ${installed} COMPONENT python)
