vagus_library(cli_input SOURCES array.c columns.c csv.c heading.c input.c records.c sources.c
    USES lib_error lib_file lib_job lib_log lib_pack lib_parse lib_template)
