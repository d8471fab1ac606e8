vagus_library(lib_stream SOURCES subscriber.c USES lib_link lib_log lib_loop lib_net)
