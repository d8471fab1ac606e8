#include "collect/processes.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/kernel_file.h"

#define WORKER_NAME "(vagus-worker)"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STATE_FIELD = 3,
    PARENT_FIELD = 4,
    FLAGS_FIELD = 9,
    FAULTS_FIELD = 10,
    USER_TICKS_FIELD = 14,
    SYSTEM_TICKS_FIELD = 15,
    THREADS_FIELD = 20,
    RESIDENT_FIELD = 24,
    CPU_FIELD = 39,
};
enum { FORKED_FLAG = 0x40, KERNEL_THREAD_FLAG = 0x00200000, STAT_SIZE = 1024 };

/* A process's own `stat` sums over its threads. Past this many, that of its first is read. */
enum { MOST_THREADS_SUMMED = 64 };

/* With more new ids than this, a listing is cheaper than a try of each. One is made now and then
 * anyway, for the kernel's threads that have ended and for processes that chose their own ids. */
enum { MOST_IDS_TRIED = 1000, MOST_UPDATES_UNLISTED = 120 };

struct processes {
    const char *root;
    pid_t self; /* 0 unless the ids in it are those that our system calls take */
    bool updated;
    DIR *folder;
    struct process *table;
    unsigned updates_unlisted;

    /* At the last update and the one before. A process has its id a moment before it shows in
     * /proc, so each id is tried twice. */
    uint64_t newest_id, older_id;
};

static void parse_field(int field, const char *text, struct process_state *state)
{
    uint64_t count = kernel_count(&text);

    switch (field) {
    case STATE_FIELD:
        state->runnable = *text == 'R';
        break;
    case PARENT_FIELD:
        state->parent = (pid_t)count;
        break;
    case FLAGS_FIELD:
        state->is_kernel = count & KERNEL_THREAD_FLAG;
        state->forked = count & FORKED_FLAG;
        break;
    case FAULTS_FIELD:
        state->faults = count;
        break;
    case USER_TICKS_FIELD:
    case SYSTEM_TICKS_FIELD:
        state->ticks += count;
        break;
    case THREADS_FIELD:
        state->threads = count;
        break;
    case RESIDENT_FIELD:
        state->resident_pages = count;
        break;
    case CPU_FIELD:
        state->cpu = count;
        break;
    default:
        break;
    }
}

static bool parse_state(const char *stat, struct process_state *state)
{
    const char *name = strchr(stat, '('), *next = strrchr(stat, ')');

    if (!name || !next || next[1] != ' ')
        return false;
    *state =
        (struct process_state){.named_worker = next + 1 - name == sizeof WORKER_NAME - 1 &&
                                               strncmp(name, WORKER_NAME, next + 1 - name) == 0};
    for (int field = STATE_FIELD; field <= CPU_FIELD && (next = strchr(next, ' ')); field++)
        parse_field(field, ++next, state);
    return true;
}

bool process_read_thread(const char *proc_root, pid_t process, pid_t thread,
                         struct process_state *state)
{
    char stat[STAT_SIZE];

    return parse_state(
        kernel_peek(stat, sizeof stat, "%s/%d/task/%d/stat", proc_root, process, thread), state);
}

static bool read_state(const struct processes *processes, struct process *process)
{
    uint64_t pages_before = process->state.resident_pages;
    char stat[STAT_SIZE];
    bool found =
        process->has_clock && process->state.threads > MOST_THREADS_SUMMED
            ? process_read_thread(processes->root, process->id, process->id, &process->state)
            : parse_state(
                  kernel_peek(stat, sizeof stat, "%s/%d/stat", processes->root, process->id),
                  &process->state);

    process->resident_is_current &= process->state.resident_pages == pages_before;
    return found;
}

struct process *processes_first(const struct processes *processes)
{
    return processes->table;
}

struct process *processes_find(const struct processes *processes, pid_t id)
{
    struct process *process;

    HASH_FIND(hh, processes->table, &id, sizeof id, process);
    return process;
}

static void forget(struct processes *processes, struct process *process)
{
    HASH_DELETE(hh, processes->table, process); // NOLINT(clang-analyzer-unix.Malloc)
    free(process->sample);
    free(process);
}

static struct process *add(struct processes *processes, pid_t id, ino_t inode)
{
    struct process *process = malloc(sizeof *process);

    if (!process)
        return NULL;
    *process = (struct process){.id = id, .inode = inode};
    process->has_clock = processes->self > 0 && clock_getcpuclockid(id, &process->clock) == 0;
    if (read_state(processes, process)) {
        HASH_ADD(hh, processes->table, id, sizeof id, process);
        if (!HASH_ADD_FAILED(process))
            return process;
    }
    free(process);
    return NULL;
}

static void update(const struct processes *processes, struct process *process, bool is_new)
{
    struct timespec used;

    process->present = true;

    /* gmond has always run, and is no load. */
    if (process->state.is_kernel || (process->id == processes->self && !is_new))
        return;

    bool timed = process->has_clock && clock_gettime(process->clock, &used) == 0;
    double seconds = timed ? (double)used.tv_sec + (double)used.tv_nsec / 1e9 : NAN;

    if (!is_new && seconds != process->cpu_seconds)
        process->present = read_state(processes, process);
    if (!timed)
        seconds = (double)process->state.ticks / (double)sysconf(_SC_CLK_TCK);
    process->recent_seconds = processes->updated ? fabs(seconds - process->cpu_seconds) : NAN;
    process->cpu_seconds = seconds;
}

static void note(struct processes *processes, pid_t id, ino_t inode)
{
    struct process *process = processes_find(processes, id);

    if (process && process->inode == inode) {
        update(processes, process, false);
        return;
    }
    if (process)
        forget(processes, process);
    if ((process = add(processes, id, inode)))
        update(processes, process, true);
}

static int list_processes(struct processes *processes)
{
    if (!processes->folder && !(processes->folder = opendir(processes->root)))
        return -1;
    rewinddir(processes->folder);
    for (const struct dirent *entry; (entry = readdir(processes->folder));) {
        const char *next = entry->d_name;
        pid_t id = (pid_t)kernel_count(&next);

        if (id > 0 && !*next)
            note(processes, id, entry->d_ino);
    }
    return 0;
}

/* Only the id of a process has a clock; not that of a further thread, nor one that is free again.
 */
static void try_id(struct processes *processes, pid_t id)
{
    char path[PATH_MAX];
    struct stat folder;
    clockid_t clock;
    const struct process *known = processes_find(processes, id);

    /* A thread of the kernel may have ended unnoticed, and left its id to this one. */
    if ((!known || known->state.is_kernel) && clock_getcpuclockid(id, &clock) == 0 &&
        file_path(path, NULL, "%s/%d", processes->root, id) == 0 && stat(path, &folder) == 0)
        note(processes, id, folder.st_ino);
}

int processes_update(struct processes *processes, uint64_t newest_id)
{
    uint64_t older_id = processes->older_id;

    if (processes->self > 0 && older_id > 0 && older_id <= processes->newest_id &&
        processes->newest_id <= newest_id && newest_id - older_id <= MOST_IDS_TRIED &&
        processes->updates_unlisted++ < MOST_UPDATES_UNLISTED) {
        PROCESSES_EACH (process, processes)
            update(processes, process, false);
        for (uint64_t id = older_id + 1; id <= newest_id; id++)
            try_id(processes, (pid_t)id);
    } else if (list_processes(processes) == 0) {
        processes->updates_unlisted = 0;
    } else {
        return -1;
    }
    processes->older_id = processes->newest_id;
    processes->newest_id = newest_id;

    for (struct process *process = processes->table, *next; process; process = next) {
        next = process->hh.next;
        if (!process->present)
            forget(processes, process);
        else
            process->present = false;
    }
    processes->updated = true;
    return 0;
}

struct process *processes_parent(const struct processes *processes, struct process *process)
{
    struct process *parent = processes_find(processes, process->state.parent);

    /* One that has slept since its parent ended has been adopted meanwhile. */
    if (!parent && process->state.parent > 1 && read_state(processes, process))
        parent = processes_find(processes, process->state.parent);
    return parent;
}

pid_t processes_self(const struct processes *processes)
{
    return processes->self;
}

struct processes *processes_create(const char *proc_root)
{
    struct processes *processes = calloc(1, sizeof *processes);
    char path[PATH_MAX], self[16] = "";

    if (!processes)
        return NULL;
    processes->root = proc_root;
    if (file_path(path, NULL, "%s/self", proc_root) == 0 &&
        readlink(path, self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid())
        processes->self = getpid();
    return processes;
}

void processes_destroy(struct processes *processes)
{
    if (!processes)
        return;
    while (processes->table)
        forget(processes, processes->table); // NOLINT(clang-analyzer-unix.Malloc)
    if (processes->folder)
        closedir(processes->folder);
    free(processes);
}
