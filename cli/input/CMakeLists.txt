vagus_library(cli_input SOURCES array.c columns.c csv.c heading.c input.c records.c sources.c
    USES lib_control)
