/* Each port of InfiniBand, Omni-Path or RoCE, after the kernel's ABI/stable/sysfs-class-infiniband.
 * Reading a counter asks the card's firmware, and may take long. */
#include <stdio.h>
#include <string.h>

#include "collect/devices/devices.h"

enum { WORD_BYTES = 4, STATE_ACTIVE = 4, ACTIVE = 0 };

static const struct figure TABLE[] = {
    [ACTIVE] = {"ib_active", "", "Port Active", "1 while the port carries traffic", FIGURE_WHOLE,
                .file = "state"},
    {"ib_speed", "bytes/sec", "Port Speed", "What its link carries each way", FIGURE_WHOLE, 1e9 / 8,
     .file = "rate"},
    {"ib_rx_bytes", "bytes/sec", "Bytes Received", "Bytes received a second", FIGURE_RATE,
     WORD_BYTES, .file = "counters/port_rcv_data"},
    {"ib_tx_bytes", "bytes/sec", "Bytes Sent", "Bytes sent a second", FIGURE_RATE, WORD_BYTES,
     .file = "counters/port_xmit_data"},
    {"ib_rx_packets", "packets/sec", "Packets Received", "Packets received a second", FIGURE_RATE,
     .file = "counters/port_rcv_packets"},
    {"ib_tx_packets", "packets/sec", "Packets Sent", "Packets sent a second", FIGURE_RATE,
     .file = "counters/port_xmit_packets"},
    {"ib_rx_errors", "errors/sec", "Receive Errors", "Bad packets a second", FIGURE_RARE,
     .file = "counters/port_rcv_errors"},
    {"ib_tx_drops", "packets/sec", "Send Drops", "Outgoing packets dropped a second", FIGURE_RARE,
     .file = "counters/port_xmit_discards"},
    {"ib_symbol_errors", "errors/sec", "Symbol Errors", "Errors on its lanes a second", FIGURE_RARE,
     .file = "counters/symbol_error"},
    {"ib_tx_wait", "ticks/sec", "Send Wait", "Ticks a second in which it could not send",
     FIGURE_RATE, .file = "counters/port_xmit_wait"},
    {"ib_link_downs", "times", "Link Downs", "How often its link has gone down", FIGURE_WHOLE,
     .file = "counters/link_downed"},
};

static void read_port(const void *folder, double *values)
{
    figures_read_files(&INFINIBAND_PORTS, folder, values);
    values[ACTIVE] = values[ACTIVE] == STATE_ACTIVE;
}

static bool is_usual(const struct devices *devices UNUSED, const char *name UNUSED,
                     const void *port)
{
    return !kernel_has("%s/../../device/physfn", (const char *)port);
}

static void see_port(struct devices *devices, const char *path, const char *port)
{
    const char *end = strrchr(path, '/') - strlen("/ports"), *card = end;
    char name[PROBE_KEY_SIZE];

    while (card[-1] != '/')
        card--;
    snprintf(name, sizeof name, "%.*s:%s", (int)(end - card), card, port);

    struct device *device = devices_see(devices, name, path);
    if (device)
        device_probe(devices, device, name, read_port, path, strlen(path) + 1);
}

static void see_card(struct devices *devices, const char *path, const char *name UNUSED)
{
    devices_walk(devices, "", see_port, "%s/ports", path);
}

static void list(struct devices *devices)
{
    devices_walk(devices, "", see_card, "%s/class/infiniband", devices->roots->sys);
}

const struct device_kind INFINIBAND_PORTS = {
    "infiniband_devices", "infiniband",         {"device", "port"}, FIGURES(TABLE),
    .list = list,         .is_usual = is_usual, .is_probed = true};
