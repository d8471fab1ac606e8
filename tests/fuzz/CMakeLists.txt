# vagus_fuzzer(NAME [SOURCES more...] USES target...) builds NAME_fuzz.c, whose samples are in
# seeds/NAME. With VAGUS_FUZZ, which scripts/fuzz sets, libFuzzer drives it. In any other build
# mutate.c does, as a test.
add_custom_target(fuzzers)
vagus_library(fuzz_mutate SOURCES mutate.c USES lib_base)

function(vagus_fuzzer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    vagus_program(${name}_fuzz FOLDER tests/bin SOURCES ${name}_fuzz.c ${arg_SOURCES}
        USES ${arg_USES})
    add_dependencies(fuzzers ${name}_fuzz)
    if(VAGUS_FUZZ)
        target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(${name}_fuzz PRIVATE fuzz_mutate)
        add_test(NAME fuzz/${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/isolate
            $<TARGET_FILE:${name}_fuzz> ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
        set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 120 LABELS unit)
    endif()
endfunction()

vagus_fuzzer(datagram USES lib_ganglia)
vagus_fuzzer(gmond_config USES gmond_schedule)
vagus_fuzzer(devices USES gmond_collect)
vagus_fuzzer(plugin_lines USES gmond_plugin)
vagus_fuzzer(dispatcher USES dispatcher)
vagus_fuzzer(choosing USES dispatcher_state)
vagus_fuzzer(job USES lib_control)
vagus_fuzzer(v1 USES dispatcher_v1)
vagus_fuzzer(segment USES lib_base)
vagus_fuzzer(gmetad_config USES gmetad_config)
vagus_fuzzer(xml SOURCES grid_rig.c USES gmetad_input gmetad_ports)
vagus_fuzzer(query SOURCES grid_rig.c USES gmetad_input gmetad_ports)
vagus_fuzzer(stream SOURCES grid_rig.c USES gmetad_feed gmetad_ports)
vagus_fuzzer(samples USES gmetad_store)
vagus_fuzzer(slurm USES gmetad_slurm)
vagus_fuzzer(rrd USES gmetad_archive)
vagus_fuzzer(task_input USES cli_follow cli_input cli_request)
vagus_fuzzer(http USES web gmetad_graph)
# It looks for vagus-painter beside the folder that it is in.
file(CREATE_LINK ../libexec ${PROJECT_BINARY_DIR}/tests/libexec SYMBOLIC)
vagus_fuzzer(coordinator USES lib_control)
vagus_fuzzer(rank USES runtime_calls -Wl,--wrap=malloc)
vagus_fuzzer(farm USES dispatch_farm)
