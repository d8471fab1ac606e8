vagus_library(cli_listing SOURCES ask.c job.c table.c text.c
    USES cli_command lib_control m)
