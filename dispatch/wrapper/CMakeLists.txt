vagus_program(vagus-wrapper FOLDER libexec/vagus
    SOURCES channel.c command.c fetch.c main.c places.c returns.c sandbox.c streams.c
    USES lib_control)
configure_file(vagus-rsh ${PROJECT_BINARY_DIR}/libexec/vagus/vagus-rsh COPYONLY)
