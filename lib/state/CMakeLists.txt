vagus_library(lib_state SOURCES state.c USES lib_error lib_file)
