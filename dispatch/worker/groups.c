#include "worker/groups.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utlist.h>

#include "base/cgroup/cgroup.h"
#include "base/file.h"
#include "worker/figures.h"

#define DAEMONS_GROUP "/daemons"

enum { MOST_SPARES = 32, ALMOST_EMPTY = 6 << 20, NAME_SIZE = 20 };

struct groups {
    bool unified;
    char folder[PATH_MAX];     /* in the hierarchy that has the memory controller */
    char cpu_folder[PATH_MAX]; /* in v1's cpuacct, or "" */
    uint64_t made;
    struct group *spares; /* the latest first */
    unsigned spare_count;
    struct group *occupied; /* by what tasks have left running */
};

/* What even the shortest task needs is kept open. */
enum group_file { FOLDER, PEAK, KILLS, CPU_TIME, MEMORY_THREADS, CPU_THREADS, GROUP_FILES };

struct group {
    struct groups *all;
    char name[NAME_SIZE];
    int files[GROUP_FILES]; /* -1 for those that it lacks */
    uint64_t limit;
    double cpu_before, cpu_latest; /* the counter when it was taken, and when last read */
    struct group *prev, *next;
};

/* Returns how many bytes that took. */
static int write_setting(int folder, const char *name, const char *value)
{
    int file = openat(folder, name, O_WRONLY | O_CLOEXEC);
    ssize_t written = file < 0 ? -1 : write(file, value, strlen(value));

    file_close(file);
    return (int)written;
}

static int write_setting_in(const char *folder, const char *name, const char *value)
{
    char path[PATH_MAX];

    return file_path(path, NULL, "%s/%s", folder, name) < 0 ? -1
                                                            : write_setting(AT_FDCWD, path, value);
}

/* ---- The folders that hold them ---- */

static void move_process(void *folder, pid_t process)
{
    char number[16];

    snprintf(number, sizeof number, "%d", process);
    write_setting_in(folder, "cgroup.procs", number);
}

/* In v2 a group that has processes cannot hand controllers down, so ours move to a leaf. Root could
 * do that to any group, so it takes systemd's mark of Delegate=yes. */
static int clear_delegated_group(char folder[PATH_MAX])
{
    char leaf[PATH_MAX], mark, *last = strrchr(folder, '/');
    bool cleared = last && strcmp(last, DAEMONS_GROUP) == 0;

    if (cleared)
        *last = '\0';
    if (getxattr(folder, "user.delegate", &mark, 1) != 1 || mark != '1' ||
        file_path(leaf, NULL, "%s" DAEMONS_GROUP, folder) < 0)
        return -1;
    if (!cleared && (mkdir(leaf, 0755) == 0 || errno == EEXIST))
        cgroup_each_process(folder, move_process, leaf);
    return write_setting_in(folder, "cgroup.subtree_control", "+memory");
}

static int make_folder(char folder[PATH_MAX], const struct cgroup_place *own, uint64_t instance)
{
    if (file_path(folder, NULL, "%s/vagus-%016" PRIx64, own->folder, instance) == 0 &&
        mkdir(folder, 0755) == 0)
        return 0;
    folder[0] = '\0';
    return -1;
}

/* Not if cpuacct is mounted together with cpu: in groups of that, tasks would lose their nice. */
static void make_cpu_folder(struct groups *groups, uint64_t instance)
{
    struct cgroup_place own, scheduling;

    if (cgroup_find_own("/proc", "/sys", "cpuacct", &own) == 0 && !own.unified &&
        cgroup_find_own("/proc", "/sys", "cpu", &scheduling) == 0 &&
        strcmp(own.folder, scheduling.folder) != 0)
        make_folder(groups->cpu_folder, &own, instance);
}

struct groups *groups_create(uint64_t instance)
{
    struct groups *groups = calloc(1, sizeof *groups);
    struct cgroup_place own;

    if (!groups || cgroup_find_own("/proc", "/sys", "memory", &own) < 0 ||
        (own.unified && clear_delegated_group(own.folder) < 0) ||
        make_folder(groups->folder, &own, instance) < 0) {
        free(groups);
        return NULL;
    }
    groups->unified = own.unified;
    if (!own.unified)
        make_cpu_folder(groups, instance);
    if (!own.unified || write_setting_in(groups->folder, "cgroup.subtree_control", "+memory") > 0)
        return groups;
    groups_destroy(groups);
    return NULL;
}

static void kill_process(void *context UNUSED, pid_t process)
{
    kill(process, SIGKILL);
}

static void remove_groups_in(const char *path)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            unlinkat(dirfd(folder), entry->d_name, AT_REMOVEDIR);
    closedir(folder);
}

static void remove_folder(const char *folder)
{
    enum { TRIES = 200, PAUSE_MICROSECONDS = 10000 };

    /* A killed process leaves its group only once it has given back its memory. */
    for (int i = 0; i < TRIES && rmdir(folder) < 0 && errno == EBUSY; i++) {
        if (i > 0)
            usleep(PAUSE_MICROSECONDS);
        cgroup_each_process(folder, kill_process, NULL);
        remove_groups_in(folder);
    }
}

void groups_remove_all(const struct groups *groups)
{
    if (groups)
        remove_folder(groups->folder);
    if (groups && groups->cpu_folder[0])
        remove_folder(groups->cpu_folder);
}

static void close_files(struct group *group)
{
    for (int i = 0; i < GROUP_FILES; i++) {
        file_close(group->files[i]);
        group->files[i] = -1;
    }
}

void groups_destroy(struct groups *groups)
{
    struct group *group, *following;

    if (!groups)
        return;
    groups_remove_all(groups);
    DL_CONCAT(groups->spares, groups->occupied);
    DL_FOREACH_SAFE (groups->spares, group, following) {
        close_files(group);
        free(group);
    }
    free(groups);
}

/* ---- One group ---- */

static int make_and_open(const char *above, const char *name)
{
    char path[PATH_MAX];

    if (file_path(path, NULL, "%s/%s", above, name) < 0 || mkdir(path, 0755) < 0)
        return -1;
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool is_in_use_or_remove(const char *above, const char *name)
{
    char path[PATH_MAX];

    return above[0] && file_path(path, NULL, "%s/%s", above, name) == 0 && rmdir(path) < 0 &&
           errno == EBUSY;
}

/* Also tries again to remove the one that has been occupied for longest. */
static void retire(struct group *group)
{
    struct groups *groups = group->all;
    struct group *candidates[] = {groups->occupied, group};
    int saved_errno = errno;

    close_files(group);
    if (candidates[0])
        DL_DELETE(groups->occupied, candidates[0]);
    for (size_t i = candidates[0] ? 0 : 1; i < 2; i++) {
        if (is_in_use_or_remove(groups->folder, candidates[i]->name) ||
            is_in_use_or_remove(groups->cpu_folder, candidates[i]->name))
            DL_APPEND(groups->occupied, candidates[i]);
        else
            free(candidates[i]);
    }
    errno = saved_errno;
}

static int configure(const struct group *group)
{
    bool unified = group->all->unified;
    char limit[24];

    if (unified)
        write_setting(group->files[FOLDER], "memory.oom.group", "1");
    if (group->limit == 0)
        return 0;
    snprintf(limit, sizeof limit, "%" PRIu64, group->limit);
    if (write_setting(group->files[FOLDER], unified ? "memory.max" : "memory.limit_in_bytes",
                      limit) < 0)
        return -1;

    /* These exist only where the kernel accounts for swap. */
    if (unified)
        write_setting(group->files[FOLDER], "memory.swap.max", "0");
    else
        write_setting(group->files[FOLDER], "memory.memsw.limit_in_bytes", limit);
    return 0;
}

static int open_in(int folder, const char *name, int access)
{
    return folder < 0 ? -1 : openat(folder, name, access | O_CLOEXEC);
}

static int open_files(struct group *group)
{
    const struct groups *groups = group->all;
    bool unified = groups->unified;
    int *files = group->files, folder = make_and_open(groups->folder, group->name);
    int cpu_folder = groups->cpu_folder[0] ? make_and_open(groups->cpu_folder, group->name) : -1;

    files[FOLDER] = folder;
    files[PEAK] = open_in(folder, unified ? "memory.peak" : "memory.max_usage_in_bytes", O_RDONLY);
    files[KILLS] = open_in(folder, unified ? "memory.events" : "memory.oom_control", O_RDONLY);
    files[CPU_TIME] = unified ? open_in(folder, "cpu.stat", O_RDONLY)
                              : open_in(cpu_folder, "cpuacct.usage", O_RDONLY);
    files[MEMORY_THREADS] = unified ? -1 : open_in(folder, "tasks", O_WRONLY);
    files[CPU_THREADS] = open_in(cpu_folder, "tasks", O_WRONLY);
    file_close(cpu_folder);
    return files[KILLS] >= 0 && (unified || files[MEMORY_THREADS] >= 0) ? 0 : -1;
}

static struct group *group_create(struct groups *groups, uint64_t limit, struct error *error)
{
    struct group *group = malloc(sizeof *group);

    if (!group) {
        error_no_memory(error);
        return NULL;
    }
    *group = (struct group){.all = groups, .limit = limit};
    snprintf(group->name, sizeof group->name, "%" PRIx64, groups->made++);
    if (open_files(group) == 0 && configure(group) == 0)
        return group;
    error_system(error, "cannot limit the task's memory in %s", groups->folder);
    retire(group);
    return NULL;
}

static void unlist_spare(struct group *group)
{
    DL_DELETE(group->all->spares, group);
    group->all->spare_count--;
}

struct group *group_take(struct groups *groups, uint64_t limit, struct error *error)
{
    struct group *group;

    DL_SEARCH_SCALAR(groups->spares, group, limit, limit);
    if (!group)
        return group_create(groups, limit, error);
    unlist_spare(group);
    group->cpu_before = group->cpu_latest;
    return group;
}

static double read_number(const struct group *group, enum group_file file, const char *label)
{
    char text[FIGURES_SIZE];

    return figures_number(figures_reread(group->files[file], text), label);
}

static double read_charged(const struct group *group)
{
    const char *name = group->all->unified ? "memory.current" : "memory.usage_in_bytes";
    char text[FIGURES_SIZE];

    return figures_number(figures_read(group->files[FOLDER], name, text), "");
}

static bool is_almost_empty(const struct group *group)
{
    double peak = group_read_peak(group);

    return (isnan(peak) ? read_charged(group) : peak) < ALMOST_EMPTY;
}

void group_give_back(struct group *group, bool vacated)
{
    if (!group)
        return;
    if (!vacated || !is_almost_empty(group)) {
        retire(group);
        return;
    }

    struct groups *groups = group->all;
    DL_PREPEND(groups->spares, group);
    if (++groups->spare_count > MOST_SPARES) {
        struct group *oldest = groups->spares->prev;

        unlist_spare(oldest);
        retire(oldest);
    }
}

int group_descriptor(const struct group *group)
{
    return group->all->unified ? group->files[FOLDER] : -1;
}

/* To move a whole process the kernel takes a lock that costs milliseconds. One thread needs none.
 */
int group_enter(const struct group *group)
{
    if (group->all->unified)
        return write_setting(group->files[FOLDER], "cgroup.procs", "0");

    ssize_t for_cpu = group->files[CPU_THREADS] >= 0 ? write(group->files[CPU_THREADS], "0", 1) : 0;
    return for_cpu < 0 || write(group->files[MEMORY_THREADS], "0", 1) < 0 ? -1 : (int)for_cpu + 1;
}

struct group_memory group_read_memory(const struct group *group)
{
    bool unified = group->all->unified;
    char stat[FIGURES_SIZE];

    figures_read(group->files[FOLDER], "memory.stat", stat);

    double held = figures_number(stat, unified ? "anon " : "total_rss ") +
                  figures_number(stat, unified ? "shmem " : "total_shmem ");
    return (struct group_memory){fmax(held, 0), fmax(read_charged(group) - held, 0)};
}

double group_read_peak(const struct group *group)
{
    return read_number(group, PEAK, "");
}

double group_read_cpu_seconds(struct group *group)
{
    group->cpu_latest = group->all->unified ? read_number(group, CPU_TIME, "usage_usec ") / 1e6
                                            : read_number(group, CPU_TIME, "") / 1e9;
    return group->cpu_latest - group->cpu_before;
}

enum memory_kill group_read_kills(const struct group *group)
{
    if (!(read_number(group, KILLS, "oom_kill ") > 0))
        return NO_MEMORY_KILL;

    /* v1 does not say whose limit it was. */
    bool own = group->all->unified ? read_number(group, KILLS, "oom ") > 0
                                   : group_read_peak(group) >= 0.95 * (double)group->limit;
    return group->limit > 0 && own ? KILLED_AT_OWN_LIMIT : KILLED_FOR_NODE;
}

struct enrolment {
    struct tree *tree;
    bool any;
};

static void enrol(void *context, pid_t process)
{
    struct enrolment *enrolment = context;
    pid_t session = process > 0 ? getsid(process) : -1;

    tree_add_session(enrolment->tree, session);
    enrolment->any |= session > 0;
}

bool group_add_to_tree(const struct group *group, struct tree *tree)
{
    struct enrolment enrolment = {tree, false};
    char path[PATH_MAX];

    if (group && file_path(path, NULL, "%s/%s", group->all->folder, group->name) == 0)
        cgroup_each_process(path, enrol, &enrolment);
    return enrolment.any;
}
