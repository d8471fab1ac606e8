vagus_library(cli_cluster
    SOURCES channel.c config.c foreground.c head.c node.c service.c setup.c supervisor.c
    USES cli_command lib_clock lib_file lib_job lib_json lib_key lib_log lib_loop lib_net
         lib_parse lib_state m)
