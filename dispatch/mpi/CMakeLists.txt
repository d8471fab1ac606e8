# The MPIs differ in their ABI, so the library is built once for each that is installed.
pkg_check_modules(openmpi IMPORTED_TARGET GLOBAL ompi-c)
pkg_check_modules(mpich IMPORTED_TARGET GLOBAL mpich)

foreach(mpi IN ITEMS openmpi mpich)
    if(TARGET PkgConfig::${mpi})
        vagus_shared_library(vagus-${mpi} EXPORTS vagus-mpi.map SOURCES carrier.c counts.c failure.c
            USES lib_base)
        target_link_libraries(vagus-${mpi} PUBLIC vagus PkgConfig::${mpi})
    endif()
endforeach()

vagus_program(vagus-mpi-seat FOLDER libexec/vagus
    SOURCES seat/bridge.c seat/child.c seat/door.c seat/launcher.c seat/main.c seat/plan.c
            seat/reach.c seat/seat.c seat/stub.c
    USES lib_control runtime_calls)

# It goes into other people's programs, so it has no sanitizers.
add_library(mpi-bridge MODULE bridge/preload.c)
target_include_directories(mpi-bridge PRIVATE ${PROJECT_SOURCE_DIR}/dispatch ${PROJECT_SOURCE_DIR}/lib)
target_compile_options(mpi-bridge PRIVATE -fno-sanitize=all)
target_link_options(mpi-bridge PRIVATE -fno-sanitize=all)
set_target_properties(mpi-bridge PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/vagus)
