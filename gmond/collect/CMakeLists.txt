vagus_library(gmond_collect
    SOURCES census.c collect.c cpu.c disk.c foreign_memory.c identity.c kernel_file.c load.c
            memory.c network.c node.c ownership.c processes.c task_meter.c threads.c
    USES gmond_config gmond_metric lib_base)
