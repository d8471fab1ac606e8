# One folder a part. NAME_test.c is a cmocka program for a module; test_NAME.py drives whole
# programs with pytest, in network, mount and process namespaces of its own.
if(NOT cmocka_FOUND)
    message(STATUS "cmocka is missing, so no tests are built; scripts/test installs it")
    return()
endif()

# The first python3 on PATH may not see the distribution's packages.
set(VAGUS_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that has pytest")

# vagus_unit_test(NAME [SOURCES more...] USES target...) builds and runs NAME_test.c.
function(vagus_unit_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME part)
    vagus_program(${part}_${name}_test FOLDER tests/bin SOURCES ${name}_test.c ${arg_SOURCES}
        USES ${arg_USES} lib_base PkgConfig::cmocka)
    add_test(NAME ${part}/${name} COMMAND ${part}_${name}_test
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${part}/${name} PROPERTIES TIMEOUT 120 LABELS unit)
endfunction()

function(vagus_add_pytest name file selection)
    add_test(NAME ${name}
        COMMAND ${PROJECT_SOURCE_DIR}/tests/isolate ${VAGUS_PYTHON} -B -m pytest -q
                -m ${selection} ${file}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES ${ARGN}
        ENVIRONMENT "VAGUS_BUILD=${PROJECT_BINARY_DIR};VAGUS_SANITIZE=${VAGUS_SANITIZE}")
endfunction()

# vagus_program_test(NAME [ALONE] [SLOW|ALL_SLOW] [RELEASE]) runs test_NAME.py.
#   ALONE: it watches the machine's load, so nothing runs beside it.
#   SLOW: it also has tests marked slow, which become the test NAME.slow with the label `slow`.
#   ALL_SLOW: all its tests are slow, and need no mark.
#   RELEASE: it runs the last release too, which the test release/build builds first.
function(vagus_program_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "ALONE;SLOW;ALL_SLOW;RELEASE" "" "")
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME part)
    set(properties RUN_SERIAL ${arg_ALONE})
    if(arg_RELEASE)
        list(APPEND properties FIXTURES_REQUIRED release)
    endif()
    if(arg_ALL_SLOW)
        vagus_add_pytest(${part}/${name}.slow test_${name}.py "slow or not slow"
            TIMEOUT 3600 LABELS slow ${properties})
        return()
    endif()
    vagus_add_pytest(${part}/${name} test_${name}.py "not slow" TIMEOUT 300 ${properties})
    if(arg_SLOW)
        vagus_add_pytest(${part}/${name}.slow test_${name}.py slow
            TIMEOUT 3600 LABELS slow ${properties})
    endif()
endfunction()

# A library for LD_PRELOAD. It goes into programs with sanitizers too, so it has none of its own.
function(vagus_preload name source)
    add_library(${name} MODULE ${source})
    target_compile_options(${name} PRIVATE -fno-sanitize=all)
    target_link_options(${name} PRIVATE -fno-sanitize=all)
    set_target_properties(${name} PROPERTIES
        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
endfunction()

vagus_add_subfolders()
