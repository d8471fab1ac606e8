# Runs before CPack packs each component's files, and gives them Debian's habits.
file(GLOB roots ${CPACK_TEMPORARY_DIRECTORY}/*/usr)
foreach(root IN LISTS roots)
    cmake_path(GET root PARENT_PATH top)
    cmake_path(GET top FILENAME component)

    set(documents ${root}/share/doc/vagus-${component})
    file(MAKE_DIRECTORY ${documents})
    file(COPY_FILE ${CPACK_RESOURCE_FILE_LICENSE} ${documents}/copyright)

    if(EXISTS ${root}/share/zsh/site-functions)
        file(RENAME ${root}/share/zsh/site-functions ${root}/share/zsh/vendor-completions)
    endif()

    # Debian 12's tools and Ganglia's packages know units by this path.
    if(EXISTS ${root}/lib/systemd)
        file(MAKE_DIRECTORY ${top}/lib)
        file(RENAME ${root}/lib/systemd ${top}/lib/systemd)
    endif()

    execute_process(COMMAND chmod -R u+rwX,go+rX,go-w ${top} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
