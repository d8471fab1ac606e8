vagus_unit_test(journal USES lib_base)

# Preloaded by harness/power.py, into programs with sanitizers too, so it has none of its own.
add_library(record_syncs MODULE ../harness/record_syncs.c)
target_compile_options(record_syncs PRIVATE -fno-sanitize=all)
target_link_options(record_syncs PRIVATE -fno-sanitize=all)
set_target_properties(record_syncs PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)
vagus_program_test(power)
