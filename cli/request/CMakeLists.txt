vagus_library(cli_request SOURCES environment.c finish.c request.c task_io.c halt.c notify.c repeat.c script.c stage.c
    USES cli_listing lib_control)
