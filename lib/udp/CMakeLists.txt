vagus_library(lib_udp SOURCES receiver.c udp.c USES lib_clock lib_file lib_log lib_loop lib_net)
