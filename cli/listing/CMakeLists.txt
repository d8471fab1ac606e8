vagus_library(cli_listing SOURCES ask.c table.c text.c
    USES cli_command lib_client lib_clock lib_error lib_json lib_pack lib_parse m)
