vagus_library(lib_net SOURCES address.c acceptor.c socket.c
    USES lib_error lib_file lib_log lib_loop lib_parse PkgConfig::event)
