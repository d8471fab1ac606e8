vagus_library(dispatch_simulator
    SOURCES clients.c draw.c machine.c month.c simulator.c workers.c workload.c world.c
    USES dispatcher_plan m)
