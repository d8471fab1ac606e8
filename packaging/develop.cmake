# The libraries, and what it takes to build against them.
include(CMakePackageConfigHelpers)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/vagus)
set(pkgconfig_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# Programs need `component` to run, and `build_component` to be built.
function(vagus_install_library target component build_component)
    install(TARGETS ${target} EXPORT ${target}-targets
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
            COMPONENT ${component} NAMELINK_COMPONENT ${build_component}
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${target}-targets NAMESPACE vagus::
        DESTINATION ${cmake_folder} COMPONENT ${build_component})
endfunction()

vagus_install_library(vagus node dev)
vagus_install_template(develop/vagus.pc ${pkgconfig_folder} dev)

set(mpis openmpi mpich)
set(mpi_modules ompi-c mpich)
set(mpi_libraries "")
foreach(mpi mpi_module IN ZIP_LISTS mpis mpi_modules)
    if(TARGET vagus-${mpi})
        list(APPEND mpi_libraries vagus-${mpi})
        set_target_properties(vagus-${mpi} PROPERTIES EXPORT_NAME ${mpi} INSTALL_RPATH $ORIGIN)
        vagus_install_library(vagus-${mpi} ${mpi} ${mpi})
        vagus_install_template(develop/vagus-mpi.pc ${pkgconfig_folder} ${mpi} vagus-${mpi}.pc)
    endif()
endforeach()

# A program written against a release works with every later one.
write_basic_package_version_file(vagus-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES develop/vagus-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/vagus-config-version.cmake
    DESTINATION ${cmake_folder} COMPONENT dev)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/vagus
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT dev)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples/ USE_SOURCE_PERMISSIONS
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples COMPONENT dev PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/plugins/examples/ USE_SOURCE_PERMISSIONS
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples/plugins COMPONENT dev)
