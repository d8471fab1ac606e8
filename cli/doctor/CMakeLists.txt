vagus_library(cli_doctor
    SOURCES disk.c findings.c head.c nodes.c reach.c
    USES cli_cluster cli_listing lib_control m)
