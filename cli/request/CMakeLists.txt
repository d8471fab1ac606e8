vagus_library(cli_request SOURCES request.c halt.c script.c stage.c
    USES cli_listing lib_digest lib_error lib_file lib_job lib_pack lib_parse lib_template)
