vagus_library(cli_request SOURCES repeat.c scale.c script.c USES cli_listing lib_control)
