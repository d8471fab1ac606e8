# Puts the pages and uPlot into the program.

set(VAGUS_UPLOT "" CACHE PATH "An unpacked uplot package, for a build without npm")

# Sets `result` to the folder of the uplot package.
function(vagus_find_uplot result)
    if(VAGUS_UPLOT)
        if(NOT EXISTS ${VAGUS_UPLOT}/dist/uPlot.iife.min.js)
            message(FATAL_ERROR "VAGUS_UPLOT: ${VAGUS_UPLOT} has no dist/uPlot.iife.min.js")
        endif()
        set(${result} ${VAGUS_UPLOT} PARENT_SCOPE)
        return()
    endif()

    set(folder ${CMAKE_CURRENT_BINARY_DIR}/npm)
    set(${result} ${folder}/node_modules/uplot PARENT_SCOPE)
    configure_file(package.json ${folder}/package.json COPYONLY)
    configure_file(package-lock.json ${folder}/package-lock.json COPYONLY)
    if(${folder}/package-lock.json IS_NEWER_THAN ${folder}/node_modules/.package-lock.json)
        execute_process(
            COMMAND npm ci --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error
            WORKING_DIRECTORY ${folder} OUTPUT_QUIET RESULT_VARIABLE failure)
        if(failure)
            message(FATAL_ERROR "npm could not fetch uPlot (${failure}). Install npm, or unpack "
                                "the uplot package and name it with -DVAGUS_UPLOT=FOLDER.")
        endif()
    endif()
endfunction()

# vagus_embed(OUTPUT [PATH FILE]...) writes the table that http/assets.h declares.
function(vagus_embed output)
    set(pairs ${ARGN})
    set(index 0)
    while(pairs)
        list(POP_FRONT pairs path file)
        math(EXPR index "${index} + 1")
        string(APPEND data "EMBED(embedded_${index}, \"${file}\");\n")
        string(APPEND table "    {\"${path}\", embedded_${index}, embedded_${index}_end},\n")
        set_property(SOURCE ${output} APPEND PROPERTY OBJECT_DEPENDS ${file})
    endwhile()
    configure_file(http/embedded.c.in ${output} @ONLY)
endfunction()
