# The dispatcher's state and plan, in the simulator.
vagus_library(plan_test_parts SOURCES audit.c chaos.c site.c
    USES dispatch_simulator PkgConfig::cmocka)
foreach(name IN ITEMS after claims experience faults hungry longest month moves packed properties
        replay sharing)
    vagus_unit_test(${name} USES plan_test_parts)
endforeach()
vagus_unit_test(history USES plan_test_parts dispatcher_clients)
