#include "base/cgroup/cgroup.h"

#include <errno.h>
#include <fts.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup/mounts.h"
#include "base/file.h"
#include "base/text.h"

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

/* Finds a process's group in /proc/PID/cgroup. A controller that v1 does not have is of v2. */
static const char *find_group(char *lines, const char *controller, bool *unified)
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

/* The rest of `group` after `top`, or NULL if it lies outside that. A cgroup namespace names what
 * is outside it by way of "..". */
static const char *below(const char *top, const char *group)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);

    if (strncmp(group, top, length) != 0 || (group[length] && group[length] != '/') ||
        starts_with(group + length, "/.."))
        return NULL;
    return strcmp(group + length, "/") == 0 ? "" : group + length;
}

/* A container may see only a part of the tree. */
static int find_folder(char *mountinfo, const char *sys_root, const char *controller,
                       const char *group, struct cgroup_place *place)
{
    for (struct mount mount; group && mounts_next(&mountinfo, &mount);) {
        bool suits = place->unified ? strcmp(mount.type, "cgroup2") == 0
                                    : strcmp(mount.type, "cgroup") == 0 &&
                                          comma_list_has(mount.super_options, controller);
        bool in_sys = starts_with(mount.point, "/sys/");
        const char *rest = suits ? below(mount.root, group) : NULL;

        if (rest && file_path(place->folder, NULL, "%s%s%s", in_sys ? sys_root : "",
                              mount.point + (in_sys ? strlen("/sys") : 0), rest) == 0) {
            snprintf(place->group, sizeof place->group, "%s", strcmp(group, "/") ? group : "");
            place->top = strlen(place->folder) - strlen(rest);
            return 0;
        }
    }
    errno = ENOENT;
    return -1;
}

/* Returns the group's name, which is in `content`, or NULL. */
static const char *read_group(const char *proc_root, pid_t process, const char *controller,
                              struct pack *content, bool *unified)
{
    char name[32] = "self/cgroup";

    if (process > 0)
        snprintf(name, sizeof name, "%d/cgroup", process);
    return find_group(read_in(proc_root, name, content), controller, unified);
}

int cgroup_find(const char *proc_root, const char *sys_root, pid_t process, const char *controller,
                struct cgroup_place *place)
{
    struct pack groups = {0}, mounts = {0};
    const char *group = read_group(proc_root, process, controller, &groups, &place->unified);
    int result = find_folder(read_in(proc_root, "self/mountinfo", &mounts), sys_root, controller,
                             group, place);

    pack_release(&groups);
    pack_release(&mounts);
    return result;
}

int cgroup_find_own(const char *proc_root, const char *sys_root, const char *controller,
                    struct cgroup_place *place)
{
    return cgroup_find(proc_root, sys_root, 0, controller, place);
}

static void find_lowest(const char *proc_root, const char *sys_root, const char *controller,
                        double (*allowed)(const char *, bool), struct cgroup_limit *limit)
{
    struct cgroup_place place;

    *limit = (struct cgroup_limit){.amount = INFINITY, .controller = controller};
    if (cgroup_find_own(proc_root, sys_root, controller, &place) < 0)
        return;
    limit->unified = place.unified;
    for (;;) {
        double amount = allowed(place.folder, place.unified);

        /* If two limits are equal, the outer group's is shared by more processes, and so is reached
         * first. */
        if (amount <= limit->amount) {
            limit->amount = amount;
            memcpy(limit->folder, place.folder, strlen(place.folder) + 1);
            memcpy(limit->group, place.group, strlen(place.group) + 1);
        }

        char *last_slash = strrchr(place.folder + place.top, '/');
        if (!last_slash)
            return;
        place.group[strlen(place.group) - strlen(last_slash)] = '\0';
        *last_slash = '\0';
    }
}

void cgroup_read_limits(const char *proc_root, const char *sys_root, struct cgroup_limits *limits)
{
    find_lowest(proc_root, sys_root, "cpu", cores_allowed, &limits->cores);
    find_lowest(proc_root, sys_root, "memory", memory_allowed, &limits->memory);
}

bool cgroup_holds(const char *proc_root, const struct cgroup_limit *limit, pid_t process)
{
    struct pack groups = {0};
    bool unified;
    const char *group = read_group(proc_root, process, limit->controller, &groups, &unified);
    bool holds = group && below(limit->group, group);

    pack_release(&groups);
    return holds;
}

double cgroup_usable_cores(const struct cgroup_limits *limits)
{
    cpu_set_t affinity;
    long cpus = sched_getaffinity(0, sizeof affinity, &affinity) == 0
                    ? CPU_COUNT(&affinity)
                    : sysconf(_SC_NPROCESSORS_ONLN);

    return fmin((double)cpus, limits->cores.amount);
}

/* The number after `label` in a file with a figure on each line, or 0. */
static double labelled(const char *lines, const char *label)
{
    for (const char *line = lines; line && (line = strstr(line, label)); line++) {
        if (line == lines || line[-1] == '\n')
            return strtod(line + strlen(label), NULL);
    }
    return 0;
}

/* v1 gives only the sum of a group's kernel memory. All of that may be reclaimable slab, but no
 * more of it than the whole host has. */
static double reclaimable_slab_of_v1(const char *proc_root, const char *folder)
{
    struct pack meminfo = {0};
    double of_group = read_number(folder, "memory.kmem.usage_in_bytes", 0);
    double of_host = labelled(read_in(proc_root, "meminfo", &meminfo), "SReclaimable:") * 1024;

    pack_release(&meminfo);
    return isnan(of_group) ? 0 : fmin(of_group, of_host);
}

double cgroup_memory_in_use(const char *proc_root, const char *folder, bool unified)
{
    struct pack content = {0};
    const char *stat = read_in(folder, "memory.stat", &content);
    double bytes = read_number(folder, unified ? "memory.current" : "memory.usage_in_bytes", 0);

    if (unified)
        bytes -= labelled(stat, "active_file ") + labelled(stat, "inactive_file ") +
                 labelled(stat, "slab_reclaimable ");
    else
        bytes -= labelled(stat, "total_active_file ") + labelled(stat, "total_inactive_file ") +
                 reclaimable_slab_of_v1(proc_root, folder);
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
