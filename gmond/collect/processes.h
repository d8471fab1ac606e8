/* A table of the processes in /proc, kept from one census to the next.
 *
 * Reading the state of every process each second would cost milliseconds. Its CPU clock costs a
 * hundredth as much, so only those whose clocks have moved are read. New processes are found among
 * the ids that the kernel has given out since, because a listing of /proc walks over every thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/hash.h"
#include "base/process_memory.h"

/* What the `stat` file of a process or a thread says. */
struct process_state {
    bool named_worker;
    bool is_kernel;
    bool forked; /* and has run no other program since, so it may share its parent's pages */
    bool runnable;
    pid_t parent;
    unsigned threads;
    unsigned cpu;
    uint64_t faults;
    uint64_t ticks;
    uint64_t resident_pages;
};

/* What a worker's command line says of it, the best claim to be ours first; see ownership.h. */
enum worker_kind { WORKER_UNKNOWN, WORKER_NAMED, WORKER_PACKAGED, WORKER_UNCLAIMED, WORKER_OTHER };

/* Whether a process is within the node's cgroups. */
struct membership {
    bool cpu, memory;
    unsigned checks;
    double checked, cpu_seconds_then;
};

/* Of a task: its first process and that one's descendants. See foreign_memory.h. */
struct task_memory {
    unsigned processes;
    double anonymous, shared; /* estimated at this census */
    bool has_forks;
    bool is_old; /* it was there at the last one too */

    unsigned processes_then; /* at the last measurement, or 0 */
    double estimate_then;
    double measured; /* NaN if that failed */
};

struct process {
    pid_t id;
    ino_t inode; /* of its folder, which tells it from an earlier one with the same id */
    struct process_state state;
    bool present, has_clock;
    clockid_t clock;
    double cpu_seconds;
    double recent_seconds; /* of CPU since the last update; NaN at the table's first */

    /* The other parts of the census keep these. */
    struct membership groups;
    enum worker_kind worker_kind;
    struct process *worker;       /* the worker of ours that it is or descends from, or NULL */
    struct process *task;         /* then the worker's child that it is or descends from, or NULL */
    struct thread_sample *sample; /* freed with the process */
    struct process_memory resident;
    bool resident_is_current;
    struct task_memory task_memory; /* where `task` is this process */

    UT_hash_handle hh;
};

struct processes;

struct processes *processes_create(const char *proc_root);
void processes_destroy(struct processes *processes);

/* `newest_id` is the last that the kernel gave out, or 0. */
int processes_update(struct processes *processes, uint64_t newest_id);

/* The others follow by `hh.next`. */
struct process *processes_first(const struct processes *processes);
struct process *processes_find(const struct processes *processes, pid_t id);
struct process *processes_parent(const struct processes *processes, struct process *process);

/* This process's id in the table, or 0 if that is of another namespace. */
pid_t processes_self(const struct processes *processes);

bool process_read_thread(const char *proc_root, pid_t process, pid_t thread,
                         struct process_state *state);

#define PROCESSES_EACH(process, processes)                                 \
    for (struct process * (process) = processes_first(processes); process; \
         (process) = (process)->hh.next)
