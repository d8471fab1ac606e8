vagus_program(vagus-relay FOLDER libexec/vagus SOURCES main.c splice.c USES lib_control)
