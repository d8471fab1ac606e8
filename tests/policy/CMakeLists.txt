foreach(name IN ITEMS weight wrr learning speed demand packing policy gang)
    vagus_unit_test(${name} USES dispatch_policy m)
endforeach()
vagus_unit_test(simulator USES dispatch_simulator)
