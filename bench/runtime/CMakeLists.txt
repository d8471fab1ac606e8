vagus_program(bench_bounce_vagus FOLDER bench/bin SOURCES bounce.c over_vagus.c USES lib_base vagus)
vagus_program(bench_bounce_tcp FOLDER bench/bin SOURCES bounce.c over_tcp.c USES lib_base)
vagus_program(bench_allreduce_vagus FOLDER bench/bin SOURCES allreduce.c over_vagus.c
    USES lib_base vagus)
vagus_program(bench_empty_vagus FOLDER bench/bin SOURCES empty.c USES lib_base vagus)

foreach(mpi IN ITEMS openmpi mpich)
    if(TARGET vagus-${mpi})
        set(remedy $<$<STREQUAL:${mpi},mpich>:${PROJECT_SOURCE_DIR}/tests/harness/orderly_finalize.c>)
        vagus_program(bench_bounce_${mpi} FOLDER bench/bin SOURCES bounce.c over_mpi.c ${remedy}
            USES lib_base PkgConfig::${mpi})
        vagus_program(bench_allreduce_${mpi} FOLDER bench/bin
            SOURCES allreduce.c over_mpi.c ${remedy} $<$<STREQUAL:${mpi},mpich>:yielding_ucx.c>
            USES lib_base PkgConfig::${mpi})
        set_target_properties(bench_allreduce_${mpi} PROPERTIES ENABLE_EXPORTS ON)
        vagus_program(bench_master_${mpi} FOLDER bench/bin SOURCES master.c ${remedy}
            USES lib_base PkgConfig::${mpi})
        vagus_program(bench_lockstep_${mpi} FOLDER bench/bin SOURCES lockstep.c ${remedy}
            USES PkgConfig::${mpi})
        vagus_program(bench_empty_${mpi} FOLDER bench/bin SOURCES empty.c ${remedy}
            USES lib_base vagus-${mpi})
        target_compile_definitions(bench_empty_${mpi} PRIVATE OVER_MPI)
    endif()
endforeach()
