# Runs before CPack packs each component's files. Left to rpmbuild, this would rename the links
# after CPack has listed them.
file(GLOB pages ${CPACK_TEMPORARY_DIRECTORY}/*/usr/share/man/*/*)
foreach(page IN LISTS pages)
    if(IS_SYMLINK ${page})
        file(READ_SYMLINK ${page} original)
        file(CREATE_LINK ${original}.gz ${page}.gz SYMBOLIC)
        file(REMOVE ${page})
    else()
        execute_process(COMMAND gzip -9n ${page} COMMAND_ERROR_IS_FATAL ANY)
    endif()
endforeach()
