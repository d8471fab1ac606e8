/* The errors that each memory controller has found, after the kernel's admin-guide/ras. */
#include <string.h>

#include "collect/devices/devices.h"

static const struct figure TABLE[] = {
    {"ecc_corrected", "errors", "Corrected Errors", "Memory errors corrected since boot",
     FIGURE_WHOLE, .file = "ce_count"},
    {"ecc_uncorrected", "errors", "Uncorrected Errors", "Memory errors since boot that lost data",
     FIGURE_WHOLE, .file = "ue_count"},
};

static void see_controller(struct devices *devices, const char *path, const char *name)
{
    struct device *device = devices_see(devices, name + strlen("mc"), NULL);
    double values[DEVICE_MOST_FIGURES];

    if (!device)
        return;
    figures_read_files(devices->kind, path, values);
    device_take(devices, device, values);
}

static void list(struct devices *devices)
{
    devices_walk(devices, "mc", see_controller, "%s/devices/system/edac/mc", devices->roots->sys);
}

const struct device_kind MEMORY_CONTROLLERS = {
    "ecc_devices", "memory", {"controller"}, FIGURES(TABLE), .list = list};
