vagus_library(gmond_collect
    SOURCES census.c collect.c cpu.c disk.c foreign_memory.c identity.c kept_files.c kernel_file.c
            load.c memory.c mount_table.c network.c node.c ownership.c prober.c processes.c
            task_meter.c threads.c
            devices/devices.c devices/edac.c devices/file_systems.c devices/gpus.c
            devices/infiniband.c devices/lustre.c devices/names.c devices/nfs.c devices/rapl.c
            devices/tables.c
    USES gmond_config gmond_metric lib_base lib_gpu)
