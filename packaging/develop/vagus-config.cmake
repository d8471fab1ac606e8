# find_package(vagus [COMPONENTS openmpi mpich]) defines vagus::vagus, and for each component
# vagus::openmpi or vagus::mpich, which brings libvagus and that MPI with it.
include(${CMAKE_CURRENT_LIST_DIR}/vagus-targets.cmake)

function(vagus_find_component package mpi)
    set(module_of_openmpi ompi-c)
    set(module_of_mpich mpich)
    set(targets ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/vagus-${mpi}-targets.cmake)

    if(NOT EXISTS ${targets})
        set(cause "libvagus-${mpi} is not installed")
    else()
        find_package(PkgConfig QUIET)
        pkg_check_modules(${mpi} QUIET IMPORTED_TARGET ${module_of_${mpi}})
        if(TARGET PkgConfig::${mpi})
            include(${targets})
            set(${package}_${mpi}_FOUND TRUE PARENT_SCOPE)
            return()
        endif()
        set(cause "pkg-config finds no ${module_of_${mpi}}; install that MPI's development files")
    endif()

    if(${package}_FIND_REQUIRED_${mpi})
        set(${package}_FOUND FALSE PARENT_SCOPE)
        set(${package}_NOT_FOUND_MESSAGE "${cause}" PARENT_SCOPE)
    endif()
endfunction()

foreach(vagus_component IN LISTS ${CMAKE_FIND_PACKAGE_NAME}_FIND_COMPONENTS)
    vagus_find_component(${CMAKE_FIND_PACKAGE_NAME} ${vagus_component})
endforeach()
