#include "worker/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/cgroup/cgroup.h"
#include "base/file.h"

#define DAEMONS_GROUP "/daemons"

struct memory_groups {
    bool unified;
    char folder[PATH_MAX];
};

struct memory_group {
    bool unified;
    int entrance;
    char folder[PATH_MAX];
};

static int open_setting(const char *folder, const char *name)
{
    char path[PATH_MAX];

    return file_path(path, NULL, "%s/%s", folder, name) < 0 ? -1 : open(path, O_WRONLY | O_CLOEXEC);
}

static int write_setting(const char *folder, const char *name, const char *value)
{
    int file = open_setting(folder, name);
    int status = file < 0 ? -1 : file_write_all(file, value, strlen(value));

    file_close(file);
    return status;
}

static void move_process(void *folder, pid_t process)
{
    char number[16];

    snprintf(number, sizeof number, "%d", process);
    write_setting(folder, "cgroup.procs", number);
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
    return write_setting(folder, "cgroup.subtree_control", "+memory");
}

struct memory_groups *memory_groups_create(uint64_t instance)
{
    struct memory_groups *groups = malloc(sizeof *groups);
    struct cgroup_place own;

    if (!groups || cgroup_find_own("/proc", "/sys", "memory", &own) < 0 ||
        (own.unified && clear_delegated_group(own.folder) < 0) ||
        file_path(groups->folder, NULL, "%s/vagus-%016" PRIx64, own.folder, instance) < 0 ||
        mkdir(groups->folder, 0755) < 0) {
        free(groups);
        return NULL;
    }
    groups->unified = own.unified;
    if (!own.unified || write_setting(groups->folder, "cgroup.subtree_control", "+memory") == 0)
        return groups;
    memory_groups_destroy(groups);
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

void memory_groups_remove_all(const struct memory_groups *groups)
{
    enum { TRIES = 200, PAUSE_MICROSECONDS = 10000 };

    /* A killed process leaves its group only once it has given back its memory. */
    for (int i = 0; groups && i < TRIES && rmdir(groups->folder) < 0 && errno == EBUSY; i++) {
        if (i > 0)
            usleep(PAUSE_MICROSECONDS);
        cgroup_each_process(groups->folder, kill_process, NULL);
        remove_groups_in(groups->folder);
    }
}

void memory_groups_destroy(struct memory_groups *groups)
{
    memory_groups_remove_all(groups);
    free(groups);
}

static int set_limit(const struct memory_group *group, uint64_t bytes)
{
    char limit[24];

    snprintf(limit, sizeof limit, "%" PRIu64, bytes);
    if (write_setting(group->folder, group->unified ? "memory.max" : "memory.limit_in_bytes",
                      limit) < 0)
        return -1;

    /* These exist only where the kernel accounts for swap. */
    if (group->unified)
        write_setting(group->folder, "memory.swap.max", "0");
    else
        write_setting(group->folder, "memory.memsw.limit_in_bytes", limit);
    return 0;
}

struct memory_group *memory_group_create(const struct memory_groups *groups, uint64_t attempt,
                                         uint64_t bytes, struct error *error)
{
    struct memory_group *group = malloc(sizeof *group);

    if (!group) {
        error_no_memory(error);
        return NULL;
    }
    *group = (struct memory_group){.unified = groups->unified, .entrance = -1};
    if (file_path(group->folder, NULL, "%s/%" PRIx64, groups->folder, attempt) == 0 &&
        mkdir(group->folder, 0755) == 0 && set_limit(group, bytes) == 0)
        group->entrance = open_setting(group->folder, "cgroup.procs");
    if (group->entrance >= 0)
        return group;
    error_system(error, "cannot limit the task's memory in %s", groups->folder);
    memory_group_destroy(group);
    return NULL;
}

void memory_group_destroy(struct memory_group *group)
{
    int saved_errno = errno;

    if (group) {
        file_close(group->entrance);
        rmdir(group->folder);
        free(group);
    }
    errno = saved_errno;
}

int memory_group_entrance(const struct memory_group *group)
{
    return group->entrance;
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

bool memory_group_add_to_tree(const struct memory_group *group, struct tree *tree)
{
    struct enrolment enrolment = {tree, false};

    if (group)
        cgroup_each_process(group->folder, enrol, &enrolment);
    return enrolment.any;
}

bool memory_group_ran_out(const struct memory_group *group)
{
    static const char label[] = "\noom_kill ";
    struct pack events = {0};
    const char *count = NULL;
    char path[PATH_MAX];

    if (group &&
        file_path(path, NULL, "%s/%s", group->folder,
                  group->unified ? "memory.events" : "memory.oom_control") == 0 &&
        file_read(path, 4096, &events, NULL) == 0)
        count = strstr((const char *)events.data, label);

    bool ran_out = count && count[strlen(label)] != '0';
    pack_release(&events);
    return ran_out;
}
