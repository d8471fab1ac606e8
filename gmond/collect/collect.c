#include "collect/collect.h"

#include <string.h>

#include "collect/devices/devices.h"

source_constructor *const BUILT_IN_SOURCES[] = {
    core_source_create, system_source_create, cpu_source_create,
    load_source_create, memory_source_create, network_source_create,
    disk_source_create, node_source_create,   NULL,
};

bool collect_has_module(const char *name)
{
    static const char *const modules[] = {
        "core_metrics", "cpu_module",  "disk_module", "load_module",    "mem_module",
        "net_module",   "proc_module", "sys_module",  "gstatus_module", "node_module",
    };

    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++) {
        if (strcmp(name, modules[i]) == 0)
            return true;
    }
    for (const struct device_kind *const *kind = DEVICE_KINDS; *kind; kind++) {
        if (strcmp(name, (*kind)->module) == 0)
            return true;
    }
    return false;
}
