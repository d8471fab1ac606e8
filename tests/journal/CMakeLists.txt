vagus_unit_test(journal USES lib_base)

vagus_preload(record_syncs ../harness/record_syncs.c)
vagus_program_test(power)
