/* The kinds that have a line for each device in one file of /proc: disks, interfaces and cores. */
#include <fnmatch.h>
#include <string.h>

#include "collect/devices/devices.h"

/* A host without the file has no such devices, which is no fault. */
static char *read_table(struct devices *devices, const char *name)
{
    devices->file.folder = devices->roots->proc;
    devices->file.name = name;
    devices->file.is_optional = true;
    return kernel_file_read(&devices->file);
}

/* ---- Disks. The columns are in the kernel's admin-guide/iostats. ---- */

enum { SECTOR_BYTES = 512 };

static const struct figure DISK_FIGURES[] = {
    {"disk_read_bytes", "bytes/sec", "Disk Read", "Bytes read a second", FIGURE_RATE, SECTOR_BYTES,
     2},
    {"disk_written_bytes", "bytes/sec", "Disk Written", "Bytes written a second", FIGURE_RATE,
     SECTOR_BYTES, 6},
    {"disk_reads", "requests/sec", "Disk Reads", "Reads completed a second", FIGURE_RATE, 1, 0},
    {"disk_writes", "requests/sec", "Disk Writes", "Writes completed a second", FIGURE_RATE, 1, 4},
    {"disk_busy", "%", "Disk Busy", "Share of the time with a request open", FIGURE_RATE, 0.1, 9},
    {"disk_queue", "requests", "Disk Queue", "Requests open, on average", FIGURE_RARE, 1e-3, 10},
};

/* Partitions are not in /sys/block, and what is made of memory, files or other disks has no
 * `device`. So a sum over the usual ones counts each byte once. */
static bool is_hardware_disk(const struct devices *devices, const char *name,
                             const void *hint UNUSED)
{
    return fnmatch("sr[0-9]*", name, 0) != 0 && fnmatch("fd[0-9]*", name, 0) != 0 &&
           kernel_has("%s/block/%s/device", devices->roots->sys, name);
}

static void list_disks(struct devices *devices)
{
    for (char *lines = read_table(devices, "diskstats"), *line; (line = strsep(&lines, "\n"));) {
        line += strspn(line, " 0123456789"); /* the major and minor numbers */

        const char *name = strsep(&line, " ");
        struct device *device = line ? devices_see(devices, name, NULL) : NULL;
        if (device)
            device_take_columns(devices, device, line);
    }
}

const struct device_kind BLOCK_DEVICES = {"disk_devices",     "disk",
                                          {"device"},         FIGURES(DISK_FIGURES),
                                          .list = list_disks, .is_usual = is_hardware_disk};

/* ---- Interfaces ---- */

static const struct figure INTERFACE_FIGURES[] = {
    {"net_rx_bytes", "bytes/sec", "Bytes Received", "Bytes received a second", FIGURE_RATE, 1, 0},
    {"net_tx_bytes", "bytes/sec", "Bytes Sent", "Bytes sent a second", FIGURE_RATE, 1, 8},
    {"net_rx_packets", "packets/sec", "Packets Received", "Packets received a second", FIGURE_RATE,
     1, 1},
    {"net_tx_packets", "packets/sec", "Packets Sent", "Packets sent a second", FIGURE_RATE, 1, 9},
    {"net_rx_errors", "errors/sec", "Receive Errors", "Bad packets a second", FIGURE_RARE, 1, 2},
    {"net_tx_errors", "errors/sec", "Send Errors", "Failures to send a second", FIGURE_RARE, 1, 10},
    {"net_rx_drops", "packets/sec", "Receive Drops", "Received packets dropped a second",
     FIGURE_RARE, 1, 3},
    {"net_tx_drops", "packets/sec", "Send Drops", "Outgoing packets dropped a second", FIGURE_RARE,
     1, 11},
};

/* A container's own link has no `device`, but is called eth0. A `physfn` marks a virtual function,
 * of which one card may have a hundred. */
static bool is_hardware_interface(const struct devices *devices, const char *name,
                                  const void *hint UNUSED)
{
    const char *sys = devices->roots->sys;

    return !kernel_has("%s/class/net/%s/device/physfn", sys, name) &&
           (kernel_has("%s/class/net/%s/device", sys, name) || fnmatch("eth[0-9]", name, 0) == 0);
}

static void list_interfaces(struct devices *devices)
{
    for (char *lines = read_table(devices, "net/dev"), *line; (line = strsep(&lines, "\n"));) {
        const char *name = strsep(&line, ":");
        struct device *device = line ? devices_see(devices, name + strspn(name, " "), NULL) : NULL;

        if (device)
            device_take_columns(devices, device, line);
    }
}

const struct device_kind INTERFACES = {"net_devices",
                                       "network",
                                       {"device"},
                                       FIGURES(INTERFACE_FIGURES),
                                       .list = list_interfaces,
                                       .is_usual = is_hardware_interface};

/* ---- Cores, under the names of Ganglia's modmulticpu.so ---- */

enum { USER, NICE, SYSTEM, IDLE, WAIT, INTERRUPT, SOFT_INTERRUPT, STEAL, ALL_TIME };

#define SHARE(name, title, summary)                                                         \
    {                                                                                       \
        "multicpu_" name, "%", "CPU " title, "Share of its time " summary, FIGURE_RATE, 100 \
    }

static const struct figure CORE_FIGURES[] = {
    [USER] = SHARE("user", "User", "in programs"),
    [NICE] = SHARE("nice", "Nice", "in programs of low priority"),
    [SYSTEM] = SHARE("system", "System", "in the kernel, interrupts included"),
    [IDLE] = SHARE("idle", "Idle", "with nothing to do"),
    [WAIT] = SHARE("wio", "wio", "idle while a disk request was open"),
    [INTERRUPT] = SHARE("intr", "intr", "in hardware interrupts"),
    [SOFT_INTERRUPT] = SHARE("sintr", "sintr", "in software interrupts"),
    [STEAL] = SHARE("steal", "steal", "that the hypervisor gave to others"),
};

static void list_cores(struct devices *devices)
{
    for (char *lines = read_table(devices, "stat"), *line;
         (line = strsep(&lines, "\n")) && strncmp(line, "cpu", 3) == 0;) {
        const char *number = strsep(&line, " ") + strlen("cpu"), *counts = line;
        struct device *device = counts ? devices_see(devices, number, NULL) : NULL;
        double ticks[ALL_TIME + 1] = {0};

        if (!device)
            continue;
        for (int column = USER; column < ALL_TIME; column++)
            ticks[ALL_TIME] += ticks[column] = (double)kernel_count(&counts);
        ticks[SYSTEM] += ticks[INTERRUPT] + ticks[SOFT_INTERRUPT];
        device_take(devices, device, ticks);
    }
}

const struct device_kind CORES = {
    "multicpu_module", "cpu", {"cpu"}, FIGURES(CORE_FIGURES), .list = list_cores, .is_cores = true};
