vagus_program_test(hung_mount SLOW)
vagus_program_test(leftovers)
vagus_program_test(scratch SLOW)
vagus_program_test(clients)
vagus_program_test(recovery SLOW)

vagus_program(known_cost FOLDER tests/bin SOURCES known_cost.c USES lib_base)
vagus_unit_test(curve SOURCES ${PROJECT_SOURCE_DIR}/dispatch/worker/curve.c USES dispatch_wire)
set(worker ${PROJECT_SOURCE_DIR}/dispatch/worker)
vagus_unit_test(sweeper SOURCES ${worker}/sweeper.c ${worker}/tree.c ${worker}/proc.c
    USES dispatch_wire)
vagus_program_test(measures SLOW)
vagus_program_test(shortage ALONE SLOW)
vagus_program_test(orders SLOW)
