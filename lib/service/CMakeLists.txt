vagus_library(lib_service SOURCES service.c USES lib_error lib_file lib_log)
