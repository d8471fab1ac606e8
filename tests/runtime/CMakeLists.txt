vagus_library(test_scenario SOURCES scenario.c USES vagus)
vagus_program(ranks FOLDER tests/bin
    SOURCES ranks.c collectives.c members.c messages.c neighbours.c USES test_scenario)
vagus_program(sharing FOLDER tests/bin SOURCES sharing.c USES test_scenario)

vagus_program_test(local SLOW)
vagus_program_test(cluster SLOW)
vagus_program_test(sharing SLOW)
vagus_program_test(interface)
vagus_unit_test(coordinator USES lib_control)
vagus_unit_test(envelope USES runtime_engine)
vagus_unit_test(hang_up USES runtime_keeper lib_control)
vagus_unit_test(ring USES runtime_ring)
