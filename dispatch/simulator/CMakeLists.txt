vagus_library(dispatch_simulator SOURCES simulator.c world.c USES dispatch_policy m)
