#include "ganglia/model/standard.h"

#include <errno.h>
#include <string.h>

static const char ASSUMED_EXTRA[] = "ASSUMED";

static const struct standard {
    const char *name, *units;
    enum metric_type type;
    enum metric_slope slope;
    uint32_t tmax;
    const char *group, *title;
} STANDARDS[] = {
    {"boottime", "s", METRIC_UINT32, SLOPE_ZERO, 1200, "system", "Last Boot Time"},
    {"bytes_in", "bytes/sec", METRIC_FLOAT, SLOPE_BOTH, 300, "network", "Bytes Received"},
    {"bytes_out", "bytes/sec", METRIC_FLOAT, SLOPE_BOTH, 300, "network", "Bytes Sent"},
    {"cpu_aidle", "%", METRIC_FLOAT, SLOPE_BOTH, 3800, "cpu", "CPU Idle Since Boot"},
    {"cpu_idle", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU Idle"},
    {"cpu_intr", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU in Interrupts"},
    {"cpu_nice", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU Nice"},
    {"cpu_num", "CPUs", METRIC_UINT16, SLOPE_ZERO, 1200, "cpu", "CPU Count"},
    {"cpu_sintr", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU in Soft Interrupts"},
    {"cpu_speed", "MHz", METRIC_UINT32, SLOPE_ZERO, 1200, "cpu", "CPU Speed"},
    {"cpu_steal", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU Steal"},
    {"cpu_system", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU System"},
    {"cpu_user", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU User"},
    {"cpu_wio", "%", METRIC_FLOAT, SLOPE_BOTH, 90, "cpu", "CPU Waiting for I/O"},
    {"disk_free", "GB", METRIC_DOUBLE, SLOPE_BOTH, 180, "disk", "Disk Space Available"},
    {"disk_total", "GB", METRIC_DOUBLE, SLOPE_BOTH, 1200, "disk", "Total Disk Space"},
    {"gexec", "", METRIC_STRING, SLOPE_ZERO, 300, "core", "Gexec Status"},
    {"load_fifteen", " ", METRIC_FLOAT, SLOPE_BOTH, 950, "load", "Fifteen Minute Load Average"},
    {"load_five", " ", METRIC_FLOAT, SLOPE_BOTH, 325, "load", "Five Minute Load Average"},
    {"load_one", " ", METRIC_FLOAT, SLOPE_BOTH, 70, "load", "One Minute Load Average"},
    {"machine_type", "", METRIC_STRING, SLOPE_ZERO, 1200, "system", "Machine Type"},
    {"mem_buffers", "KB", METRIC_FLOAT, SLOPE_BOTH, 180, "memory", "Memory Buffers"},
    {"mem_cached", "KB", METRIC_FLOAT, SLOPE_BOTH, 180, "memory", "Cached Memory"},
    {"mem_free", "KB", METRIC_FLOAT, SLOPE_BOTH, 180, "memory", "Free Memory"},
    {"mem_shared", "KB", METRIC_FLOAT, SLOPE_BOTH, 180, "memory", "Shared Memory"},
    {"mem_sreclaimable", "KB", METRIC_FLOAT, SLOPE_BOTH, 180, "memory", "Reclaimable Slab Memory"},
    {"mem_total", "KB", METRIC_FLOAT, SLOPE_ZERO, 1200, "memory", "Memory Total"},
    {"mtu", "", METRIC_UINT32, SLOPE_BOTH, 1200, "system", "MTU"},
    {"os_name", "", METRIC_STRING, SLOPE_ZERO, 1200, "system", "Operating System"},
    {"os_release", "", METRIC_STRING, SLOPE_ZERO, 1200, "system", "Operating System Release"},
    {"part_max_used", "%", METRIC_FLOAT, SLOPE_BOTH, 180, "disk", "Fullest File System"},
    {"pkts_in", "packets/sec", METRIC_FLOAT, SLOPE_BOTH, 300, "network", "Packets Received"},
    {"pkts_out", "packets/sec", METRIC_FLOAT, SLOPE_BOTH, 300, "network", "Packets Sent"},
    {"proc_run", " ", METRIC_UINT32, SLOPE_BOTH, 950, "process", "Running Processes"},
    {"proc_total", " ", METRIC_UINT32, SLOPE_BOTH, 950, "process", "Processes"},
    {"swap_free", "KB", METRIC_FLOAT, SLOPE_BOTH, 180, "memory", "Free Swap Space"},
    {"swap_total", "KB", METRIC_FLOAT, SLOPE_ZERO, 1200, "memory", "Swap Space Total"},
    {"sys_clock", "s", METRIC_UINT32, SLOPE_ZERO, 1200, "system", "System Clock"},
};

struct series *host_assume_series(struct host *host, const char *name, enum value_kind kind,
                                  double now)
{
    for (size_t i = 0; i < sizeof STANDARDS / sizeof *STANDARDS; i++) {
        const struct standard *known = &STANDARDS[i];

        if (strcmp(known->name, name) != 0 || value_kind_of(known->type) != kind)
            continue;

        const struct extra extras[] = {
            {ASSUMED_EXTRA, "yes"}, {"TITLE", known->title}, {"GROUP", known->group}};
        const struct metadata metadata = {.name = name,
                                          .units = known->units,
                                          .type = known->type,
                                          .slope = known->slope,
                                          .tmax = known->tmax,
                                          .extra_count = sizeof extras / sizeof *extras,
                                          .extras = extras};
        return host_describe_series(host, &metadata, now);
    }
    errno = ENOENT;
    return NULL;
}

bool series_is_assumed(const struct series *series)
{
    const struct metadata *metadata = series->metadata;

    return metadata->extra_count > 0 && strcmp(metadata->extras[0].name, ASSUMED_EXTRA) == 0;
}
