vagus_library(cli_command SOURCES command.c USES lib_base)
