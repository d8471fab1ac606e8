# Preloaded into programs with sanitizers too, so it has none of its own.
add_library(skew_clock MODULE skew_clock.c)
target_compile_options(skew_clock PRIVATE -fno-sanitize=all)
target_link_options(skew_clock PRIVATE -fno-sanitize=all)
set_target_properties(skew_clock PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

vagus_program_test(main_job)
vagus_program_test(up)
vagus_program_test(privileges)
vagus_program_test(demo)
vagus_program_test(scheduling)
vagus_program_test(nettest)
vagus_program_test(doctor)
vagus_program_test(manual SLOW)
