# The man pages, the manual and the licences.
set(command_page ${PROJECT_BINARY_DIR}/man/vagus.1)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
add_custom_command(OUTPUT ${command_page}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-manual $<TARGET_FILE:vagus_cli>
            ${PROJECT_SOURCE_DIR}/docs/man/vagus.1.in ${command_page}
    DEPENDS vagus_cli write-manual ${PROJECT_SOURCE_DIR}/docs/man/vagus.1.in VERBATIM)
add_custom_target(manual ALL DEPENDS ${command_page})

# Makes a link to the page for each other name that its NAME section lists.
function(vagus_link_manual_page page result)
    cmake_path(GET page FILENAME name)
    cmake_path(GET page EXTENSION LAST_ONLY extension)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
    file(READ ${page} text)
    string(REGEX MATCH "\\.SH NAME\n([^\\\\]*)\\\\-" heading "${text}")
    string(REGEX MATCHALL "[A-Za-z0-9_]+" links "${CMAKE_MATCH_1}")
    list(TRANSFORM links APPEND ${extension})
    list(REMOVE_ITEM links ${name})
    list(TRANSFORM links PREPEND ${PROJECT_BINARY_DIR}/man/)
    foreach(link IN LISTS links)
        file(CREATE_LINK ${name} ${link} SYMBOLIC)
    endforeach()
    set(${result} ${links} PARENT_SCOPE)
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/man/*.[1-8])
foreach(page IN LISTS pages command_page)
    cmake_path(GET page FILENAME name)
    string(REGEX MATCH "[1-8]$" section ${name})
    set(links "")
    if(section EQUAL 3)
        vagus_link_manual_page(${page} links)
        set(component dev)
    elseif(name MATCHES "^gmetad")
        set(component head)
    else()
        set(component node)
    endif()
    install(FILES ${page} ${links}
        DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} COMPONENT ${component})
endforeach()

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT node)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT node
    PATTERN man EXCLUDE)

# gmetad has uPlot inside it.
get_directory_property(uplot DIRECTORY ${PROJECT_SOURCE_DIR}/web DEFINITION uplot)
install(FILES ${uplot}/LICENSE RENAME LICENSE.uplot
    DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT head)
