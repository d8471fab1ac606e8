vagus_library(cli_cluster
    SOURCES account.c channel.c config.c foreground.c head.c node.c service.c setup.c supervisor.c
    USES cli_command lib_control m)
