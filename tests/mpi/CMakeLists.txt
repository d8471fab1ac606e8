foreach(mpi IN ITEMS openmpi mpich)
    if(TARGET vagus-${mpi})
        set(remedy $<$<STREQUAL:${mpi},mpich>:${PROJECT_SOURCE_DIR}/tests/harness/orderly_finalize.c>)
        vagus_program(mpi-${mpi} FOLDER tests/bin SOURCES mpi.c ${remedy}
            USES test_scenario vagus-${mpi})
        vagus_program(farm-${mpi} FOLDER tests/bin
            SOURCES ${PROJECT_SOURCE_DIR}/tests/farm/farm.c ${remedy} USES test_scenario vagus-${mpi})
        target_compile_definitions(farm-${mpi} PRIVATE OVER_MPI)
        vagus_program(collatz-${mpi} FOLDER tests/bin
            SOURCES ${PROJECT_SOURCE_DIR}/examples/mpi_collatz.c ${remedy} USES vagus-${mpi})
    endif()
endforeach()

# Its test builds it for other MPIs. This is for the compiler's warnings and the linter.
if(TARGET vagus-mpich)
    vagus_program(mpi-hello FOLDER tests/bin SOURCES hello.c USES PkgConfig::mpich)
endif()

vagus_program_test(mpirun)
vagus_program_test(edge SLOW)
vagus_program_test(variants SLOW)
