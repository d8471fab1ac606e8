vagus_program(farm FOLDER tests/bin SOURCES farm.c USES test_scenario)
vagus_program(advise FOLDER tests/bin SOURCES advise.c USES test_scenario)

vagus_unit_test(ledger USES dispatch_farm)
vagus_unit_test(share USES dispatch_farm)
vagus_program_test(local SLOW)
vagus_program_test(cluster SLOW)
