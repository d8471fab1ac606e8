/* What this host asks of each NFS mount, from /proc/self/mountstats. That never waits for a server.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/devices/devices.h"
#include "collect/mount_table.h"

enum { READ, WRITTEN, REQUESTS, RETRIES, TIMEOUTS, WAIT, COUNT };

static const struct figure TABLE[COUNT] = {
    [READ] = {"nfs_read_bytes", "bytes/sec", "NFS Read", "Bytes read from the server a second",
              FIGURE_RATE},
    [WRITTEN] = {"nfs_written_bytes", "bytes/sec", "NFS Written",
                 "Bytes written to the server a second", FIGURE_RATE},
    [REQUESTS] = {"nfs_requests", "requests/sec", "NFS Requests", "Requests completed a second",
                  FIGURE_RATE},
    [RETRIES] = {"nfs_retries", "requests/sec", "NFS Retries", "Requests sent again a second",
                 FIGURE_RARE},
    [TIMEOUTS] = {"nfs_timeouts", "timeouts/sec", "NFS Timeouts", "Major timeouts a second",
                  FIGURE_RARE},
    [WAIT] = {"nfs_queue", "requests", "NFS Queue", "Requests open, on average", FIGURE_RARE, 1e-3},
};

/* An automounter would give each user's home its own metrics. */
static bool is_usual(const struct devices *devices UNUSED, const char *point,
                     const void *hint UNUSED)
{
    return !mount_point_is_transient(point) && fnmatch("/home/*", point, 0) != 0;
}

/* "device SERVER:PATH mounted on POINT with fstype nfs4 statvers=1.1" */
static struct device *see_mount(struct devices *devices, char *heading)
{
    enum { POINT = 4, TYPE = 7 };
    const char *words[TYPE + 1];

    for (int i = 0; i <= TYPE; i++)
        words[i] = mounts_take_field(&heading);
    return comma_list_has("nfs,nfs4", words[TYPE]) ? devices_see(devices, words[POINT], NULL)
                                                   : NULL;
}

static void add_line(const char *line, bool is_of_operation, double values[COUNT])
{
    enum { SERVER_READ = 4, SERVER_WRITTEN };
    enum { DONE, SENT, TIMED_OUT, MILLISECONDS = 7, COLUMNS };
    const char *counts = strchr(line, ':');
    double columns[COLUMNS];

    if (!counts)
        return;
    counts++;
    for (int i = 0; i < COLUMNS; i++)
        columns[i] = (double)kernel_count(&counts);
    if (is_of_operation) {
        values[REQUESTS] += columns[DONE];
        values[RETRIES] += columns[SENT] - columns[DONE];
        values[TIMEOUTS] += columns[TIMED_OUT];
        values[WAIT] += columns[MILLISECONDS];
    } else if (starts_with(line, "\tbytes:")) {
        values[READ] = columns[SERVER_READ];
        values[WRITTEN] = columns[SERVER_WRITTEN];
    }
}

/* Once gmond has given up root, it may no longer open its own mountstats. */
static char *read_statistics(struct devices *devices)
{
    const char *proc = devices->roots->proc;
    struct kernel_file *file = &devices->file;
    char path[PATH_MAX];

    if (!file->opened && file_path(path, NULL, "%s/self/mountstats", proc) == 0) {
        *file = (struct kernel_file){proc, "self/mountstats", .has_long_lines = true,
                                     .unreadable = file->unreadable};
        file->descriptor = fcntl(kept_files_open(devices->settings.kept, path), F_DUPFD_CLOEXEC, 0);
        file->opened = file->descriptor >= 0;
    }

    /* The file lists every mount, so it is dear on a host with many, and useless without NFS. */
    return kernel_has("%s/net/rpc/nfs", proc) ? kernel_file_read(file) : NULL;
}

static void list(struct devices *devices)
{
    /* A mount's heading starts in the first column, and the lines below it do not. */
    for (char *lines = read_statistics(devices); lines;) {
        struct device *device = see_mount(devices, strsep(&lines, "\n"));
        double values[COUNT] = {0};
        bool has_operations = false;

        while (lines && (*lines == '\t' || *lines == ' ' || *lines == '\n')) {
            const char *line = strsep(&lines, "\n");

            if (device)
                add_line(line, has_operations, values);
            has_operations |= strcmp(line, "\tper-op statistics") == 0;
        }
        if (device)
            device_take(devices, device, values);
    }
}

const struct device_kind NFS_MOUNTS = {"nfs_devices",  "nfs",        {"mount"},
                                       FIGURES(TABLE), .list = list, .is_usual = is_usual};
