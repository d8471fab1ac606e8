#include "collect/processes.h"

#include <dirent.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/cgroup/cgroup.h"
#include "base/file.h"
#include "base/hash.h"
#include "collect/kernel_file.h"

#define WORKER_NAME "(vagus-worker)"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum { STATE_FIELD = 3, PARENT_FIELD = 4, FLAGS_FIELD = 9, THREADS_FIELD = 20, CPU_FIELD = 39 };
enum { KERNEL_THREAD_FLAG = 0x00200000, STAT_SIZE = 1024, DEEPEST_FAMILY = 256 };

/* A process has its id a moment before it shows in /proc, so one listing may miss it. */
enum { LISTINGS_AFTER_A_START = 2 };

/* A process that has used less CPU than this since the last census is no load, even if we happen to
 * catch it awake. */
static const double NOTABLE_SECONDS = 0.001;

struct task_state {
    bool is_worker;
    bool is_kernel;
    bool runnable;
    pid_t parent;
    unsigned threads;
    unsigned cpu;
};

struct process {
    pid_t id;
    ino_t inode; /* of its folder, which tells it from an earlier one with the same id */
    struct task_state state;
    bool has_clock;
    clockid_t clock;
    double cpu_seconds;
    double recent_seconds;
    double bytes; /* NaN until it is needed */
    bool present, in_cpu_group, in_memory_group;
    UT_hash_handle hh;
};

struct processes {
    const char *root;
    bool is_ours; /* the ids in it are those that our system calls take */
    DIR *folder;
    struct process *table;
    uint64_t newest_id;
    unsigned listings; /* since that id was given out */
};

static bool parse_state(const char *stat, struct task_state *state)
{
    const char *name = strchr(stat, '('), *next = strrchr(stat, ')');

    if (!name || !next || next[1] != ' ')
        return false;
    *state = (struct task_state){.is_worker = next + 1 - name == sizeof WORKER_NAME - 1 &&
                                              strncmp(name, WORKER_NAME, next + 1 - name) == 0};
    for (int field = STATE_FIELD; field <= CPU_FIELD && (next = strchr(next, ' ')); field++) {
        next++;
        if (field == STATE_FIELD)
            state->runnable = *next == 'R';
        else if (field == PARENT_FIELD)
            state->parent = (pid_t)kernel_count(&next);
        else if (field == FLAGS_FIELD)
            state->is_kernel = kernel_count(&next) & KERNEL_THREAD_FLAG;
        else if (field == THREADS_FIELD)
            state->threads = kernel_count(&next);
        else if (field == CPU_FIELD)
            state->cpu = kernel_count(&next);
    }
    return true;
}

static bool read_state(const struct processes *processes, struct process *process)
{
    char stat[STAT_SIZE];

    return parse_state(kernel_peek(stat, sizeof stat, "%s/%d/stat", processes->root, process->id),
                       &process->state);
}

static struct process *find(const struct processes *processes, pid_t id)
{
    struct process *process;

    HASH_FIND(hh, processes->table, &id, sizeof id, process);
    return process;
}

static void forget(struct processes *processes, struct process *process)
{
    HASH_DELETE(hh, processes->table, process); // NOLINT(clang-analyzer-unix.Malloc)
    free(process);
}

static struct process *add(struct processes *processes, pid_t id, ino_t inode)
{
    struct process *process = malloc(sizeof *process);

    if (!process)
        return NULL;
    *process = (struct process){.id = id, .inode = inode, .bytes = NAN};
    process->has_clock = processes->is_ours && clock_getcpuclockid(id, &process->clock) == 0;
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
    process->in_cpu_group = process->in_memory_group = false;
    if (process->state.is_kernel)
        return;

    process->recent_seconds = INFINITY;
    if (process->has_clock && clock_gettime(process->clock, &used) == 0) {
        double seconds = used.tv_sec + used.tv_nsec / 1e9;

        if (!is_new)
            process->recent_seconds = fabs(seconds - process->cpu_seconds);
        process->cpu_seconds = seconds;
    }
    if (!is_new && process->recent_seconds > 0) {
        process->bytes = NAN;
        process->present = read_state(processes, process);
    }
}

static void note(struct processes *processes, pid_t id, ino_t inode)
{
    struct process *process = find(processes, id);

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
    processes->listings++;
    return 0;
}

static int update_all(struct processes *processes, uint64_t newest_id)
{
    if (newest_id != processes->newest_id || newest_id == 0 || !processes->is_ours)
        processes->listings = 0;
    processes->newest_id = newest_id;
    if (processes->listings >= LISTINGS_AFTER_A_START) {
        for (struct process *process = processes->table; process; process = process->hh.next)
            update(processes, process, false);
    } else if (list_processes(processes) < 0) {
        return -1;
    }

    for (struct process *process = processes->table, *next; process; process = next) {
        next = process->hh.next;
        if (!process->present)
            forget(processes, process);
        else
            process->present = false;
    }
    return 0;
}

static bool is_own(const struct processes *processes, struct process *process)
{
    for (int depth = 0; process && depth < DEEPEST_FAMILY; depth++) {
        if (process->state.is_worker)
            return true;

        /* One that has slept since its parent ended has been adopted meanwhile. */
        struct process *parent = find(processes, process->state.parent);
        if (!parent && process->state.parent > 1 && read_state(processes, process))
            parent = find(processes, process->state.parent);
        process = parent;
    }
    return false;
}

static bool counts(const struct task_state *state, const cpu_set_t *cpus)
{
    return state->runnable && (!cpus || CPU_ISSET(state->cpu, cpus));
}

static unsigned count_runnable(const struct processes *processes, const struct process *process,
                               const cpu_set_t *cpus)
{
    char path[PATH_MAX], stat[STAT_SIZE];
    unsigned count = 0;

    if (process->state.threads <= 1)
        return counts(&process->state, cpus);

    DIR *threads = file_path(path, NULL, "%s/%d/task", processes->root, process->id) == 0
                       ? opendir(path)
                       : NULL;
    if (!threads)
        return 0;
    for (const struct dirent *thread; (thread = readdir(threads));) {
        struct task_state state;

        if (thread->d_name[0] != '.' &&
            parse_state(kernel_peek(stat, sizeof stat, "%s/%s/stat", path, thread->d_name), &state))
            count += counts(&state, cpus);
    }
    closedir(threads);
    return count;
}

static double private_bytes(const struct processes *processes, struct process *process)
{
    if (isnan(process->bytes)) {
        char statm[128];
        const char *next =
            kernel_peek(statm, sizeof statm, "%s/%d/statm", processes->root, process->id);

        kernel_count(&next); /* its address space */
        double resident = kernel_count(&next);
        process->bytes = fmax(resident - kernel_count(&next), 0) * getpagesize();
    }
    return process->bytes;
}

static void mark_cpu_member(void *context, pid_t id)
{
    struct process *process = find(context, id);

    if (process)
        process->in_cpu_group = true;
}

static void mark_memory_member(void *context, pid_t id)
{
    struct process *process = find(context, id);

    if (process)
        process->in_memory_group = true;
}

int processes_count(struct processes *processes, const struct census_scope *scope,
                    uint64_t newest_id, struct census *census)
{
    pid_t self = processes->is_ours ? getpid() : 0;
    bool any_worker = false;

    if (update_all(processes, newest_id) < 0)
        return -1;
    if (scope->cpu_group)
        cgroup_each_process(scope->cpu_group, mark_cpu_member, processes);

    *census = (struct census){.partial = true};
    for (const struct process *process = processes->table; process; process = process->hh.next) {
        any_worker |= process->state.is_worker;
        census->partial &= !process->state.is_kernel;
    }
    if (scope->memory_group && any_worker)
        cgroup_each_process(scope->memory_group, mark_memory_member, processes);

    for (struct process *process = processes->table; process; process = process->hh.next) {
        if (process->state.is_kernel || process->id == self)
            continue;

        bool own = any_worker && is_own(processes, process);
        if (own && (!scope->memory_group || process->in_memory_group))
            census->own_bytes += private_bytes(processes, process);
        if (process->recent_seconds < NOTABLE_SECONDS ||
            (scope->cpu_group && !process->in_cpu_group))
            continue;
        *(own ? &census->own_runnable : &census->foreign_runnable) +=
            count_runnable(processes, process, scope->cpus);
    }
    return 0;
}

struct processes *processes_create(const char *proc_root)
{
    struct processes *processes = calloc(1, sizeof *processes);
    char path[PATH_MAX], self[16] = "";

    if (!processes)
        return NULL;
    processes->root = proc_root;
    processes->is_ours = file_path(path, NULL, "%s/self", proc_root) == 0 &&
                         readlink(path, self, sizeof self - 1) > 0 &&
                         strtol(self, NULL, 10) == getpid();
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
