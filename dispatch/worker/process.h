/* One running task: its start, its limits, and the end of all that it started.
 *
 * A task has ended when its first process has, and its output is closed. Whatever still holds the
 * output two seconds later is killed. So is all else that it leaves, or under `exec` only the rest
 * of its process group. What SIGKILL cannot end, as on a hung mount, is given up after two more. */
#pragma once

#include "worker/jobs.h"
#include "worker/usage.h"

struct process;

struct process_end {
    enum task_outcome outcome;
    uint32_t code;
    double seconds;
    Pb__Use use;         /* without the curve */
    struct curve *curve; /* or NULL; the handler frees it */
};

struct process_handlers {
    void (*started)(void *context, pid_t pid);
    void (*output)(void *context, int stream, const void *bytes, size_t size);
    void (*measured)(void *context); /* process_usage has news for the head */
    /* Comes last, and the process is gone.
     * With `hung` the start came to a place that does not answer, and the job has been held up. */
    void (*ended)(void *context, const struct process_end *end, bool hung);
};

/* Reaps the worker's children. */
struct processes *processes_create(struct worker *worker, struct error *error);

/* Only after the warden has killed the tasks, and the lanes are gone. Calls no handler. */
void processes_destroy(struct processes *processes);

/* Stops all the tasks that hold slots, those that start later too, or lets them go on. A task that
 * is being ended always goes on. */
void processes_pause(struct processes *processes, bool paused);

/* After the job's timeout has changed. */
void processes_renew_time_limits(struct processes *processes, const struct job *job);

/* Handlers run later, from the loop. */
struct process *process_start(struct job *job, const Pb__Start *start,
                              const struct process_handlers *handlers, void *context,
                              struct error *error);

/* SIGTERM to its whole tree, and SIGKILL after its job's grace. The first stop names the outcome;
 * `code` is for those outcomes that carry no signal. */
void process_stop(struct process *process, enum task_outcome outcome, uint32_t code);

/* The same with TASK_MOVED, after its job's warning if that has one. */
void process_evict(struct process *process);

/* As of its latest sample. */
struct usage *process_usage(const struct process *process);

/* To its process group. */
void process_signal(struct process *process, int signal);

/* While its output is not read the task waits. What is in the pipes at its end still comes. */
void process_set_reading(struct process *process, bool reading);
