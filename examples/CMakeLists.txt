# They use the public headers alone, as a user's program does.
add_compile_options(-Wno-unused-parameter)

foreach(example IN ITEMS halo mandelbrot matvec primes ring)
    vagus_program(${example} FOLDER examples SOURCES ${example}.c USES vagus m)
endforeach()

foreach(mpi IN ITEMS openmpi mpich)
    if(TARGET vagus-${mpi})
        vagus_program(mpi_collatz-${mpi} FOLDER examples SOURCES mpi_collatz.c USES vagus-${mpi})
    endif()
endforeach()
