vagus_library(cli_cluster
    SOURCES account.c channel.c config.c foreground.c grant.c head.c keys.c node.c remote.c
            service.c setup.c supervisor.c
    USES cli_command lib_control m)
foreach(script IN ITEMS vagus-enlist vagus-slurm-nodes)
    configure_file(${script} ${PROJECT_BINARY_DIR}/libexec/vagus/${script} COPYONLY)
endforeach()
