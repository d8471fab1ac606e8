/* The power of each processor, after the kernel's power/powercap. AMD's use Intel's names. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/devices/devices.h"

enum { PACKAGE, CORES_PART, MEMORY, PLATFORM, COUNT };

/* Here `file` is how the name of the zone starts. */
static const struct figure TABLE[COUNT] = {
    [PACKAGE] = {"rapl_package_power", "W", "Package Power", "What the processor draws",
                 FIGURE_RATE, 1e-6, .file = "package-"},
    [CORES_PART] = {"rapl_core_power", "W", "Core Power", "What its cores draw of that",
                    FIGURE_RATE, 1e-6, .file = "core"},
    [MEMORY] = {"rapl_dram_power", "W", "Memory Power", "What its memory draws besides",
                FIGURE_RATE, 1e-6, .file = "dram"},
    [PLATFORM] = {"rapl_platform_power", "W", "Platform Power", "What the whole board draws",
                  FIGURE_RATE, 1e-6, .file = "psys"},
};

#define PREFIX "intel-rapl:"

struct zone {
    char package[32]; /* "0", "0-die-1" or "psys" */
    int figure;
    int energy;                /* a kept file, since only root may open it */
    double range, last, total; /* microjoules */
    double read_at;
};

typedef ARRAY(struct zone) zone_list;

/* intel-rapl:0 is a package, and intel-rapl:0:1 a part of it. */
static void add_zone(struct devices *devices, const char *folder, const char *entry)
{
    struct zone zone = {.last = NAN};
    char name[32], top[32], path[PATH_MAX];
    int top_length = (int)(entry - folder + strlen(PREFIX) + strcspn(entry + strlen(PREFIX), ":"));

    kernel_peek(name, sizeof name, "%s/name", folder);
    kernel_peek(top, sizeof top, "%.*s/name", top_length, folder);
    top[strcspn(top, "\n")] = '\0';
    while (zone.figure < COUNT && !starts_with(name, TABLE[zone.figure].file))
        zone.figure++;
    if (zone.figure == COUNT || file_path(path, NULL, "%s/energy_uj", folder) < 0)
        return;
    if ((zone.energy = kept_files_open(devices->settings.kept, path)) < 0) {
        log_debug("no power from %s: %s; gmond must start as root", path, strerror(errno));
        return;
    }
    snprintf(zone.package, sizeof zone.package, "%s",
             strchr(top, '-') ? strchr(top, '-') + 1 : top);
    zone.range = strtod(kernel_peek(name, sizeof name, "%s/max_energy_range_uj", folder), NULL);
    (void)array_push((zone_list *)devices->state, zone);
}

/* The counter wraps at its range, every few minutes. Returns NaN after a pause so long that it may
 * have done so unseen. */
static double read_total(struct zone *zone, double now)
{
    static const double MOST_MICROWATTS = 1000e6;
    double energy = kernel_number(zone->energy), growth = energy - zone->last;
    bool is_sure = isnan(zone->last) || now - zone->read_at < zone->range / MOST_MICROWATTS;

    zone->total += fmax(growth < 0 ? growth + zone->range : growth, 0);
    zone->last = energy;
    zone->read_at = now;
    return is_sure && !isnan(energy) ? zone->total : NAN;
}

static void list(struct devices *devices)
{
    zone_list *zones = devices->state;

    if (zones->count == 0)
        devices_walk(devices, PREFIX, add_zone, "%s/class/powercap", devices->roots->sys);
    ARRAY_EACH (first, zones) {
        struct device *device = devices_see(devices, first->package, NULL);
        double values[COUNT] = {NAN, NAN, NAN, NAN};

        if (!device)
            continue;
        ARRAY_EACH (zone, zones)
            if (strcmp(zone->package, first->package) == 0)
                values[zone->figure] = read_total(zone, devices->now);
        device_take(devices, device, values);
    }
}

static void release(void *zones)
{
    array_release((zone_list *)zones);
}

const struct device_kind RAPL_PACKAGES = {"rapl_devices",    "power",
                                          {"package"},       FIGURES(TABLE),
                                          .list = list,      .state_size = sizeof(zone_list),
                                          .release = release};
