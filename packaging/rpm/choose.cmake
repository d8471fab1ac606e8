# CPack reads this once it knows which kind of package to make.
if(CPACK_GENERATOR STREQUAL "RPM")
    # The others need the places that Debian has for Python and for MPI.
    set(CPACK_COMPONENTS_ALL node head dev)
    list(FILTER CPACK_PRE_BUILD_SCRIPTS EXCLUDE REGEX "/debian/finish.cmake$")
endif()
