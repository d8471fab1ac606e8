vagus_library(lib_cgroup SOURCES cgroup.c mounts.c USES lib_file lib_pack m)
