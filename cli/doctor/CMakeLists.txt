vagus_library(cli_doctor
    SOURCES disk.c findings.c head.c nodes.c reach.c
    USES cli_cluster cli_listing lib_client lib_clock lib_file lib_json lib_net lib_state m)
