vagus_library(lib_intake SOURCES intake.c senders.c
    USES lib_clock lib_hash lib_log lib_loop lib_model lib_net lib_offload)
