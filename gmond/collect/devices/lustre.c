/* What this host asks of each Lustre file system, from the client's llite/NAME-INSTANCE/stats.
 * Since Lustre 2.12 those are in debugfs, which only root can enter. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/devices/devices.h"

enum { READ, WRITTEN, OPENS, STATS, COUNT };
enum { NAME_SIZE = 64, STATS_SIZE = 16 << 10 };

/* Here `file` is the start of a line, which is missing until it has a count. */
static const struct figure TABLE[COUNT] = {
    [READ] = {"lustre_read_bytes", "bytes/sec", "Lustre Read", "Bytes read a second", FIGURE_RATE,
              .file = "\nread_bytes "},
    [WRITTEN] = {"lustre_written_bytes", "bytes/sec", "Lustre Written", "Bytes written a second",
                 FIGURE_RATE, .file = "\nwrite_bytes "},
    [OPENS] = {"lustre_opens", "calls/sec", "Lustre Opens", "Files opened a second", FIGURE_RATE,
               .file = "\nopen "},
    [STATS] = {"lustre_stats", "calls/sec", "Lustre Stats", "Calls a second for attributes",
               FIGURE_RATE, .file = "\ngetattr "},
};

/* All the mounts of one file system. */
struct client {
    char name[NAME_SIZE];
    double values[COUNT];
};

typedef ARRAY(struct client) client_list;

/* "read_bytes  10 samples [bytes] LEAST MOST SUM", or "open  10 samples [usecs] ..." */
static void add_stats(const char *text, double values[COUNT])
{
    for (int i = 0; i < COUNT; i++) {
        const char *next = strstr(text, TABLE[i].file);

        if (!next)
            continue;
        next += strlen(TABLE[i].file);
        if (i == READ || i == WRITTEN) {
            next += strcspn(next, "]\n");
            next += *next == ']';
            kernel_count(&next);
            kernel_count(&next);
        }
        values[i] += (double)kernel_count(&next);
    }
}

static struct client *find_or_add(client_list *clients, const char *name, int length)
{
    struct client added = {0};

    snprintf(added.name, sizeof added.name, "%.*s", length, name);
    ARRAY_EACH (client, clients)
        if (strcmp(client->name, added.name) == 0)
            return client;
    return array_push(clients, added) < 0 ? NULL : &clients->items[clients->count - 1];
}

static void read_instance(int folder, const char *name, client_list *clients)
{
    const char *dash = strrchr(name, '-');
    char path[PATH_MAX], text[STATS_SIZE];
    size_t size = 0;

    snprintf(path, sizeof path, "%s/stats", name);

    int file = dash ? openat(folder, path, O_RDONLY | O_CLOEXEC) : -1;
    struct client *client = file < 0 ? NULL : find_or_add(clients, name, (int)(dash - name));
    for (ssize_t got; client && (got = read(file, text + size, sizeof text - 1 - size)) > 0;)
        size += (size_t)got;
    text[size] = '\0';
    if (client)
        add_stats(text, client->values);
    file_close(file);
}

static void read_instances(int parent, const char *name, client_list *clients)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);

    if (!listing) {
        file_close(folder);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));)
        read_instance(folder, entry->d_name, clients);
    closedir(listing);
}

static void list(struct devices *devices)
{
    client_list clients = {0};
    char path[PATH_MAX];
    int debug = file_path(path, NULL, "%s/kernel/debug/lustre", devices->roots->sys) < 0
                    ? -1
                    : kept_files_open(devices->settings.kept, path);

    if (debug >= 0)
        read_instances(debug, "llite", &clients);
    if (clients.count == 0 &&
        file_path(path, NULL, "%s/fs/lustre/llite", devices->roots->proc) == 0)
        read_instances(AT_FDCWD, path, &clients);
    ARRAY_EACH (client, &clients) {
        struct device *device = devices_see(devices, client->name, NULL);

        if (device)
            device_take(devices, device, client->values);
    }
    array_release(&clients);
}

const struct device_kind LUSTRE_MOUNTS = {
    "lustre_devices", "lustre", {"filesystem"}, FIGURES(TABLE), .list = list};
