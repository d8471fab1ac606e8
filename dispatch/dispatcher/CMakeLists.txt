# Each folder may include only itself and what it USES, so the arrows between them run one way.
vagus_layer(dispatcher_v1 FOLDER v1 USES lib_control)
vagus_layer(dispatcher_state FOLDER state USES dispatch_wire lib_ganglia)
vagus_layer(dispatcher_plan FOLDER plan USES dispatcher_state dispatch_policy)
vagus_layer(dispatcher_store FOLDER store USES dispatcher_state dispatcher_v1 lib_sql)
vagus_layer(dispatcher_workers FOLDER workers USES dispatcher_store lib_ganglia)
vagus_layer(dispatcher_pools FOLDER pools USES dispatcher_plan)
vagus_layer(dispatcher_clients FOLDER clients USES dispatcher_store dispatcher_plan)

vagus_library(dispatcher SOURCES dispatcher.c
    USES dispatcher_clients dispatcher_pools dispatcher_workers)
vagus_program(vagus-dispatcher SOURCES main.c USES dispatcher)
