vagus_unit_test(address USES lib_net)
vagus_unit_test(link USES lib_link)
vagus_unit_test(pack USES lib_pack)
vagus_unit_test(parse USES lib_parse)
