/* What a host says of itself: Ganglia's core_metrics and sys_module. */
#include <dirent.h>
#include <math.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/file.h"
#include "collect/collect.h"
#include "collect/kernel_file.h"

enum { HEARTBEAT, LOCATION, GEXEC, CORE_METRICS };
enum { BOOTTIME, SYS_CLOCK, MACHINE_TYPE, OS_NAME, OS_RELEASE, MTU, SYSTEM_METRICS };

static const struct metric_description CORE[CORE_METRICS] = {
    [HEARTBEAT] = {"heartbeat", METRIC_UINT32, "%u", "", SLOPE_UNSPECIFIED, GANGLIA_HOST_TMAX,
                   "core", "Heartbeat", "When this gmond started"},
    [LOCATION] = {"location", METRIC_STRING, "%s", "(x,y,z)", SLOPE_UNSPECIFIED, 1200, "core",
                  "Location", "Where the machine stands"},
    [GEXEC] = {"gexec", METRIC_STRING, "%s", "", SLOPE_ZERO, 300, "core", "Gexec Status",
               "Whether the host offers to run gexec jobs"},
};

static const struct metric_description SYSTEM[SYSTEM_METRICS] = {
    [BOOTTIME] = {"boottime", METRIC_UINT32, "%u", "s", SLOPE_ZERO, 1200, "system",
                  "Last Boot Time", "When the system started"},
    [SYS_CLOCK] = {"sys_clock", METRIC_UINT32, "%u", "s", SLOPE_ZERO, 1200, "system",
                   "System Clock", "The time by the host's own clock"},
    [MACHINE_TYPE] = {"machine_type", METRIC_STRING, "%s", "", SLOPE_ZERO, 1200, "system",
                      "Machine Type", "The processor's architecture"},
    [OS_NAME] = {"os_name", METRIC_STRING, "%s", "", SLOPE_ZERO, 1200, "system", "Operating System",
                 "The kernel's name"},
    [OS_RELEASE] = {"os_release", METRIC_STRING, "%s", "", SLOPE_ZERO, 1200, "system",
                    "Operating System Release", "The kernel's release"},
    [MTU] = {"mtu", METRIC_UINT32, "%u", "", SLOPE_BOTH, 1200, "system", "MTU",
             "The smallest MTU among the interfaces that are up"},
};

struct system {
    struct source source;
    const struct roots *roots;
    struct utsname kernel;
};

static void keep_readings(struct source *source UNUSED, double now UNUSED)
{
}

static void destroy(struct source *source)
{
    free(source);
}

struct source *core_source_create(const struct collect_settings *settings)
{
    struct source *source = source_allocate(sizeof *source, "core_metrics", CORE, CORE_METRICS);

    if (!source)
        return NULL;
    source->refresh = keep_readings;
    source->destroy = destroy;
    metric_set_number(&source->metrics[HEARTBEAT], settings->started);
    metric_set_text(&source->metrics[LOCATION], settings->config->location);
    metric_set_text(&source->metrics[GEXEC], settings->config->gexec ? "ON" : "OFF");
    return source;
}

static double smallest_mtu(const char *sys_root)
{
    char path[PATH_MAX], text[32];
    DIR *links = file_path(path, NULL, "%s/class/net", sys_root) == 0 ? opendir(path) : NULL;
    double smallest = NAN;

    if (!links)
        return NAN;
    for (const struct dirent *link; (link = readdir(links));) {
        if (strtol(kernel_peek(text, sizeof text, "%s/%s/flags", path, link->d_name), NULL, 16) &
                IFF_UP &&
            kernel_peek(text, sizeof text, "%s/%s/mtu", path, link->d_name)[0])
            smallest = fmin(smallest, strtod(text, NULL));
    }
    closedir(links);
    return smallest;
}

static void refresh_system(struct source *source, double now UNUSED)
{
    struct system *system = (struct system *)source;

    metric_set_number(&source->metrics[SYS_CLOCK], (double)time(NULL));
    if (source->metrics[MTU].wanted)
        metric_set_number(&source->metrics[MTU], smallest_mtu(system->roots->sys));
}

/* Ganglia has one name for all of the 32-bit Intel family. */
static const char *machine_type(const char *machine)
{
    return machine[0] == 'i' && machine[1] && strcmp(machine + 2, "86") == 0 ? "x86" : machine;
}

struct source *system_source_create(const struct collect_settings *settings)
{
    struct system *system = source_allocate(sizeof *system, "sys_module", SYSTEM, SYSTEM_METRICS);
    struct kernel_file stat = {.folder = settings->config->roots.proc, .name = "stat"};

    if (!system)
        return NULL;
    system->source.refresh = refresh_system;
    system->source.destroy = destroy;
    system->roots = &settings->config->roots;

    struct metric *metrics = system->source.metrics;
    uname(&system->kernel);
    metric_set_text(&metrics[MACHINE_TYPE], machine_type(system->kernel.machine));
    metric_set_text(&metrics[OS_NAME], system->kernel.sysname);
    metric_set_text(&metrics[OS_RELEASE], system->kernel.release);
    metric_set_number(&metrics[BOOTTIME], kernel_labelled(kernel_file_read(&stat), "btime"));
    kernel_file_close(&stat);
    return &system->source;
}
