vagus_library(cli_request SOURCES request.c halt.c notify.c repeat.c script.c stage.c
    USES cli_listing lib_control)
