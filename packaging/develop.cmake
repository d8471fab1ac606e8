# The libraries, and what it takes to build against them.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/vagus
    DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT dev)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/plugins/examples/ USE_SOURCE_PERMISSIONS
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples/plugins COMPONENT dev)
