vagus_library(cli_follow SOURCES bar.c follow.c interrupts.c joblog.c printer.c report.c screen.c
    USES cli_command cli_input cli_listing lib_client lib_clock lib_error lib_file lib_hash lib_job
         lib_log lib_pack lib_parse lib_template m)
