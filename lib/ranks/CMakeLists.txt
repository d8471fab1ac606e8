vagus_library(lib_ranks SOURCES coordinator.c forming.c local.c
    USES lib_cgroup lib_clock lib_error lib_file lib_job lib_link lib_loop lib_pack m)
