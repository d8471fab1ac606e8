vagus_library(gmond_collect
    SOURCES collect.c cpu.c disk.c identity.c kernel_file.c load.c memory.c network.c node.c
            processes.c
    USES gmond_config gmond_metric lib_base)
