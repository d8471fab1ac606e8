# The last release against the present build. It is built by a test of its own, so that no other
# test's time limit pays for that. If this one is skipped, the others skip themselves.
add_test(NAME release/build COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-release)
set_tests_properties(release/build PROPERTIES
    FIXTURES_SETUP release SKIP_RETURN_CODE 77 TIMEOUT 900)

vagus_program_test(state RELEASE)
vagus_program_test(mixed RELEASE)
vagus_program_test(programs RELEASE)
vagus_program_test(monitor RELEASE)
