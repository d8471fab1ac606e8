vagus_unit_test(template USES lib_template lib_job lib_pack)
vagus_program_test(lists)
