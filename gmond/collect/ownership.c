#include "collect/ownership.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

#define PACKAGED_FOLDER "/var/lib/vagus/node"
#define LOCAL_FOLDERS \
    "*/vagus-??????"  \
    "/node"
#define LOCAL_HEADS "127.0.0.1:*"

enum { LONGEST_COMMAND = 1 << 20, DEEPEST_FAMILY = 256 };

/* The last value of a flag, given as "--flag VALUE" or "--flag=VALUE"; else "". */
static const char *flag_value(const struct pack *command, const char *flag)
{
    const char *start = (const char *)command->data, *end = start + command->size, *value = "";
    size_t length = strlen(flag);

    for (const char *word = start; word < end; word += strlen(word) + 1) {
        if (strncmp(word, flag, length) == 0 && word + length < end &&
            (word[length] == '=' || word[length] == '\0'))
            value = word + length + 1;
    }
    return value;
}

/* By spelling first, since gmond's user may be unable to reach either. */
static bool same_folder(const char *one, const char *other)
{
    struct stat first, second;

    return strcmp(one, other) == 0 ||
           (one[0] == '/' && stat(one, &first) == 0 && stat(other, &second) == 0 &&
            first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

/* A `wanted` whose last part is a star stands for each folder directly in the one above it. */
static bool is_wanted(const char *folder, const char *wanted)
{
    const char *last = strrchr(wanted, '/');

    if (!last || strcmp(last + 1, "*") != 0)
        return same_folder(folder, wanted);

    size_t length = last + 1 - wanted;
    return strncmp(folder, wanted, length) == 0 && !strchr(folder + length, '/');
}

static enum worker_kind classify(const struct pack *command, const char *wanted)
{
    const char *folder = flag_value(command, "--dir");

    if (wanted)
        return is_wanted(folder, wanted) ? WORKER_NAMED : WORKER_OTHER;
    if (strcmp(folder, PACKAGED_FOLDER) == 0)
        return WORKER_PACKAGED;

    bool is_local = fnmatch(LOCAL_FOLDERS, folder, 0) == 0 &&
                    fnmatch(LOCAL_HEADS, flag_value(command, "--head"), 0) == 0;
    return is_local ? WORKER_OTHER : WORKER_UNCLAIMED;
}

/* In the middle of an exec a process has its name, but no command line yet. */
static enum worker_kind identify(const struct process *process, const struct config *config)
{
    enum worker_kind kind = WORKER_UNKNOWN;
    struct pack command = {0};
    char path[PATH_MAX];

    if (file_path(path, NULL, "%s/%d/cmdline", config->roots.proc, process->id) == 0 &&
        file_read(path, LONGEST_COMMAND, &command, NULL) == 0 && command.size > 0)
        kind = classify(&command, config->worker_dir);
    pack_release(&command);
    return kind;
}

/* The highest worker counts: its child has its name and command line until the task starts. */
static void find_worker(const struct processes *processes, struct process *process,
                        enum worker_kind ours)
{
    struct process *below = NULL, *ancestor = process;

    for (int depth = 0; ancestor && depth < DEEPEST_FAMILY; depth++) {
        if (ancestor->worker_kind == ours) {
            process->worker = ancestor;
            process->task = below;
        }
        below = ancestor;
        ancestor = processes_parent(processes, ancestor);
    }
}

bool ownership_mark(struct processes *processes, const struct config *config)
{
    enum worker_kind ours = WORKER_OTHER;

    PROCESSES_EACH (process, processes) {
        process->worker = process->task = NULL;
        if (!process->state.named_worker)
            process->worker_kind = WORKER_UNKNOWN;
        else if (process->worker_kind == WORKER_UNKNOWN)
            process->worker_kind = identify(process, config);

        /* The kinds are listed with the best claim first. */
        if (process->worker_kind != WORKER_UNKNOWN && process->worker_kind < ours)
            ours = process->worker_kind;
    }
    if (ours == WORKER_OTHER)
        return false;
    PROCESSES_EACH (process, processes) {
        if (!process->state.is_kernel)
            find_worker(processes, process, ours);
    }
    return true;
}
