#include "base/cgroup/cgroup.h"

#include <errno.h>
#include <fts.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup/mounts.h"
#include "base/file.h"

enum { LARGEST_FILE = 64 << 20 };

/* v1 writes "no limit" as the largest number of whole pages. */
static const double NO_MEMORY_LIMIT_ABOVE = 0x1p62;

/* Returns the text, which is in `content`, or NULL. */
static char *read_in(const char *folder, const char *name, struct pack *content)
{
    char path[PATH_MAX];

    if (file_path(path, NULL, "%s/%s", folder, name) < 0 ||
        file_read(path, LARGEST_FILE, content, NULL) < 0)
        return NULL;
    return (char *)content->data;
}

/* The number in column 0 or 1 of a file. NaN for "max", for -1 and for a missing file. */
static double read_number(const char *folder, const char *name, int column)
{
    struct pack content = {0};
    char *text = read_in(folder, name, &content);
    double number = NAN;

    if (text && column > 0)
        text = strchr(text, ' ');
    if (text) {
        char *end;
        double found = strtod(text, &end);

        if (end > text && found >= 0)
            number = found;
    }
    pack_release(&content);
    return number;
}

static double cores_allowed(const char *folder, bool unified)
{
    double quota = read_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);

    if (isnan(quota))
        return NAN;
    return quota / (unified ? read_number(folder, "cpu.max", 1)
                            : read_number(folder, "cpu.cfs_period_us", 0));
}

static double memory_allowed(const char *folder, bool unified)
{
    double bytes =
        unified ? fmin(read_number(folder, "memory.max", 0), read_number(folder, "memory.high", 0))
                : read_number(folder, "memory.limit_in_bytes", 0);

    return bytes < NO_MEMORY_LIMIT_ABOVE ? bytes : NAN;
}

/* Finds this process's group in /proc/self/cgroup. A controller that v1 does not have is of v2. */
static const char *find_own_group(char *lines, const char *controller, bool *unified)
{
    const char *in_v2 = NULL;

    for (char *line; (line = strsep(&lines, "\n"));) {
        strsep(&line, ":");

        const char *controllers = strsep(&line, ":");
        if (line && comma_list_has(controllers, controller)) {
            *unified = false;
            return line;
        }
        if (line && !controllers[0])
            in_v2 = line;
    }
    *unified = true;
    return in_v2;
}

/* A container may see only a part of the tree. Returns NULL if `group` lies outside it. */
static const char *below_mount(const struct mount *mount, const char *group)
{
    size_t length = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);

    if (strncmp(group, mount->root, length) != 0 || (group[length] && group[length] != '/'))
        return NULL;
    return strcmp(group + length, "/") == 0 ? "" : group + length;
}

static int find_folder(char *mountinfo, const char *sys_root, const char *controller,
                       const char *group, struct cgroup_place *place)
{
    for (struct mount mount; group && mounts_next(&mountinfo, &mount);) {
        bool suits = place->unified ? strcmp(mount.type, "cgroup2") == 0
                                    : strcmp(mount.type, "cgroup") == 0 &&
                                          comma_list_has(mount.super_options, controller);
        bool in_sys = strncmp(mount.point, "/sys/", strlen("/sys/")) == 0;
        const char *below = suits ? below_mount(&mount, group) : NULL;

        if (below && file_path(place->folder, NULL, "%s%s%s", in_sys ? sys_root : "",
                               mount.point + (in_sys ? strlen("/sys") : 0), below) == 0) {
            place->top = strlen(place->folder) - strlen(below);
            return 0;
        }
    }
    errno = ENOENT;
    return -1;
}

int cgroup_find_own(const char *proc_root, const char *sys_root, const char *controller,
                    struct cgroup_place *place)
{
    struct pack groups = {0}, mounts = {0};
    const char *group =
        find_own_group(read_in(proc_root, "self/cgroup", &groups), controller, &place->unified);
    int result = find_folder(read_in(proc_root, "self/mountinfo", &mounts), sys_root, controller,
                             group, place);

    pack_release(&groups);
    pack_release(&mounts);
    return result;
}

static void find_lowest(const char *proc_root, const char *sys_root, const char *controller,
                        double (*allowed)(const char *, bool), struct cgroup_limit *limit)
{
    struct cgroup_place place;

    *limit = (struct cgroup_limit){.amount = INFINITY};
    if (cgroup_find_own(proc_root, sys_root, controller, &place) < 0)
        return;
    limit->unified = place.unified;
    for (;;) {
        double amount = allowed(place.folder, place.unified);

        /* Of equal limits the outer one is shared with more, and so is reached first. */
        if (amount <= limit->amount) {
            limit->amount = amount;
            memcpy(limit->folder, place.folder, strlen(place.folder) + 1);
        }

        char *last_slash = strrchr(place.folder + place.top, '/');
        if (!last_slash)
            return;
        *last_slash = '\0';
    }
}

void cgroup_read_limits(const char *proc_root, const char *sys_root, struct cgroup_limits *limits)
{
    find_lowest(proc_root, sys_root, "cpu", cores_allowed, &limits->cores);
    find_lowest(proc_root, sys_root, "memory", memory_allowed, &limits->memory);
}

double cgroup_usable_cores(const struct cgroup_limits *limits)
{
    cpu_set_t affinity;
    long cpus = sched_getaffinity(0, sizeof affinity, &affinity) == 0
                    ? CPU_COUNT(&affinity)
                    : sysconf(_SC_NPROCESSORS_ONLN);

    return fmin((double)cpus, limits->cores.amount);
}

double cgroup_memory_in_use(const struct cgroup_limit *memory)
{
    const char *usage = memory->unified ? "memory.current" : "memory.usage_in_bytes";
    const char *active = memory->unified ? "active_file" : "total_active_file";
    const char *inactive = memory->unified ? "inactive_file" : "total_inactive_file";
    struct pack content = {0};
    char *lines = read_in(memory->folder, "memory.stat", &content);
    double bytes = read_number(memory->folder, usage, 0);

    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *name = strsep(&line, " ");

        if (line && (strcmp(name, active) == 0 || strcmp(name, inactive) == 0))
            bytes -= strtod(line, NULL);
    }
    pack_release(&content);
    return bytes < 0 ? 0 : bytes;
}

void cgroup_each_process(const char *folder, void (*visit)(void *context, pid_t process),
                         void *context)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    struct pack content = {0};

    if (!tree)
        return;
    for (FTSENT *entry; (entry = fts_read(tree));) {
        char *next =
            entry->fts_info == FTS_D ? read_in(entry->fts_path, "cgroup.procs", &content) : NULL;

        /* v2 lists a process of another namespace as 0. */
        for (const char *line; (line = strsep(&next, "\n"));) {
            pid_t process = (pid_t)strtol(line, NULL, 10);

            if (process > 0)
                visit(context, process);
        }
    }
    pack_release(&content);
    fts_close(tree);
}
