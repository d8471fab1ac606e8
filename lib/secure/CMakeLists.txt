vagus_library(lib_secure SOURCES psk.c handshake.c
    USES lib_clock lib_error lib_file lib_key lib_loop PkgConfig::event_openssl PkgConfig::openssl)
