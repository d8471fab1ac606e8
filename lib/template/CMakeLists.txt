vagus_library(lib_template SOURCES expand.c names.c context.c shell.c USES lib_error lib_job lib_pack)
