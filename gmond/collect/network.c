/* Traffic, from /proc/net/dev. A packet shows on every bridge, bond and VLAN that it passes, so
 * only the interfaces nearest the wire count. Each is followed on its own, so that a counter that
 * starts again, or an interface that comes or goes, makes no spike. */
#include <glob.h>
#include <math.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "collect/collect.h"
#include "collect/kernel_file.h"

enum { BYTES_IN, PACKETS_IN, BYTES_OUT, PACKETS_OUT, COUNTERS };
enum { LINK_SPEED = COUNTERS, LINK_BYTES, LINK_USE, METRICS };
enum { COLUMNS_EACH_WAY = 8 };

static const double CLASSIFY_EVERY_SECONDS = 60;
static const double BYTES_IN_A_MEGABIT = 1e6 / 8;

#define RATE(name, units, title, summary)                                             \
    {                                                                                 \
        name, METRIC_FLOAT, "%.2f", units, SLOPE_BOTH, 300, "network", title, summary \
    }

static const struct metric_description DESCRIPTIONS[METRICS] = {
    [BYTES_IN] = RATE("bytes_in", "bytes/sec", "Bytes Received", "Bytes received a second"),
    [PACKETS_IN] = RATE("pkts_in", "packets/sec", "Packets Received", "Packets received a second"),
    [BYTES_OUT] = RATE("bytes_out", "bytes/sec", "Bytes Sent", "Bytes sent a second"),
    [PACKETS_OUT] = RATE("pkts_out", "packets/sec", "Packets Sent", "Packets sent a second"),
    [LINK_SPEED] = {"node_link_speed", METRIC_DOUBLE, "%.0f", "bytes/sec", SLOPE_BOTH, 60, "node",
                    "Link Speed", "What the fastest links carry together, each way; 0 if unknown"},
    [LINK_BYTES] = {"node_link_bytes", METRIC_DOUBLE, "%.0f", "bytes/sec", SLOPE_BOTH, 60, "node",
                    "Link Traffic", "Traffic on those links, in the busier direction"},
    [LINK_USE] = {"node_link_use", METRIC_FLOAT, "%.1f", "%", SLOPE_BOTH, 60, "node", "Link Use",
                  "That traffic as a share of their speed"},
};

/* Only the interfaces of the highest rank on the host count. */
enum rank {
    RANK_NEVER,     /* loopback, and what is stacked on others */
    RANK_VIRTUAL,   /* a tunnel, or a port of a bridge */
    RANK_CONTAINER, /* its other end is elsewhere, and nothing is stacked on it */
    RANK_DEVICE,
};

struct interface {
    char name[IFNAMSIZ];
    enum rank rank;
    double speed; /* bytes a second; 0 if unknown or down */
    double classified;
    uint64_t counters[COUNTERS];
    uint64_t growth[COUNTERS];
    bool present;
    UT_hash_handle hh;
};

struct network {
    struct source source;
    const char *sys_root;
    struct kernel_file devices;
    struct interface *interfaces;
    double first_read;
    double totals[COUNTERS];
    double link_total, link_use_total;
};

static long read_attribute(const char *folder, const char *name)
{
    char text[32];

    return strtol(kernel_peek(text, sizeof text, "%s/%s", folder, name), NULL, 10);
}

static bool has_entry(const char *folder, const char *pattern)
{
    char path[PATH_MAX];
    glob_t matches = {0};
    bool found = file_path(path, NULL, "%s/%s", folder, pattern) == 0 &&
                 glob(path, GLOB_NOSORT, NULL, &matches) == 0;

    globfree(&matches);
    return found;
}

static enum rank rank_of(const char *folder, const char *name)
{
    if (strcmp(name, "lo") == 0 || read_attribute(folder, "type") == ARPHRD_LOOPBACK ||
        has_entry(folder, "lower_*"))
        return RANK_NEVER;
    if (has_entry(folder, "device"))
        return RANK_DEVICE;
    if (read_attribute(folder, "type") == ARPHRD_ETHER && !has_entry(folder, "master") &&
        read_attribute(folder, "iflink") != read_attribute(folder, "ifindex"))
        return RANK_CONTAINER;
    return RANK_VIRTUAL;
}

static void classify(const struct network *network, struct interface *interface, double now)
{
    char folder[PATH_MAX];

    interface->classified = now;
    if (file_path(folder, NULL, "%s/class/net/%s", network->sys_root, interface->name) < 0)
        return;
    interface->rank = rank_of(folder, interface->name);
    interface->speed = fmax(read_attribute(folder, "speed"), 0) * BYTES_IN_A_MEGABIT;
}

static struct interface *add_interface(struct network *network, const char *name)
{
    struct interface *interface = strlen(name) < IFNAMSIZ ? calloc(1, sizeof *interface) : NULL;

    if (!interface)
        return NULL;
    memcpy(interface->name, name, strlen(name));
    interface->classified = -INFINITY;
    HASH_ADD_STR(network->interfaces, name, interface);
    if (!HASH_ADD_FAILED(interface))
        return interface;
    free(interface);
    return NULL;
}

static void read_line(struct network *network, char *line, double now)
{
    char *colon = strrchr(line, ':');
    const char *name = line + strspn(line, " ");
    struct interface *interface;

    if (!colon)
        return;
    *colon = '\0';
    HASH_FIND_STR(network->interfaces, name, interface);

    bool known = interface != NULL;
    if (!known && !(interface = add_interface(network, name)))
        return;
    if (now - interface->classified >= CLASSIFY_EVERY_SECONDS)
        classify(network, interface, now);
    interface->present = true;

    const char *next = colon + 1;
    for (int column = 0, counter = 0; counter < COUNTERS; column++) {
        uint64_t count = kernel_count(&next);

        if (column % COLUMNS_EACH_WAY >= COUNTERS / 2)
            continue;
        interface->growth[counter] = known && count > interface->counters[counter]
                                         ? count - interface->counters[counter]
                                         : 0;
        interface->counters[counter++] = count;
    }
}

static void remove_interface(struct network *network, struct interface *interface)
{
    HASH_DELETE(hh, network->interfaces, interface); // NOLINT(clang-analyzer-unix.Malloc)
    free(interface);
}

/* Forgets those that have gone. Returns the fastest of the highest rank. */
static struct interface find_best(struct network *network)
{
    struct interface best = {.rank = RANK_VIRTUAL};

    for (struct interface *interface = network->interfaces, *next; interface; interface = next) {
        next = interface->hh.next;
        if (!interface->present)
            remove_interface(network, interface);
        else if (interface->rank > best.rank ||
                 (interface->rank == best.rank && interface->speed > best.speed))
            best = *interface;
    }
    return best;
}

static void refresh(struct source *source, double now)
{
    struct network *network = (struct network *)source;
    char *lines = kernel_file_read(&network->devices);
    double speed = 0, link_in = 0, link_out = 0;

    if (!lines) {
        source_forget_readings(source);
        return;
    }
    if (isnan(network->first_read))
        network->first_read = now;
    for (char *line; (line = strsep(&lines, "\n"));)
        read_line(network, line, now);

    struct interface best = find_best(network);
    for (struct interface *each = network->interfaces; each; each = each->hh.next) {
        each->present = false;
        if (each->rank != best.rank)
            continue;
        for (int counter = 0; counter < COUNTERS; counter++)
            network->totals[counter] += each->growth[counter];
        if (each->speed == best.speed) {
            speed += each->speed;
            link_in += each->growth[BYTES_IN];
            link_out += each->growth[BYTES_OUT];
        }
    }
    network->link_total += fmax(link_in, link_out);
    network->link_use_total += speed > 0 ? 100 * fmax(link_in, link_out) / speed : 0;

    double seconds = now - network->first_read;
    for (int counter = 0; counter < COUNTERS; counter++)
        metric_set_ratio(&source->metrics[counter], network->totals[counter], seconds);
    metric_set_number(&source->metrics[LINK_SPEED], speed);
    metric_set_ratio(&source->metrics[LINK_BYTES], network->link_total, seconds);
    metric_set_ratio(&source->metrics[LINK_USE], speed > 0 ? network->link_use_total : NAN,
                     seconds);
}

static void destroy(struct source *source)
{
    struct network *network = (struct network *)source;

    while (network->interfaces)
        remove_interface(network, network->interfaces); // NOLINT(clang-analyzer-unix.Malloc)
    kernel_file_close(&network->devices);
    free(network);
}

struct source *network_source_create(const struct collect_settings *settings)
{
    const struct roots *roots = &settings->config->roots;
    struct network *network = source_allocate(sizeof *network, "net_module", DESCRIPTIONS, METRICS);

    if (!network)
        return NULL;
    network->source.refresh = refresh;
    network->source.destroy = destroy;
    network->sys_root = roots->sys;
    network->devices = (struct kernel_file){.folder = roots->proc, .name = "net/dev"};
    network->first_read = NAN;
    return &network->source;
}
