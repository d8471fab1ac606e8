/* One running task: its start, its limits, and the end of all that it started.
 *
 * A task has ended when its first process has, and its output is closed. Whatever still holds the
 * output two seconds later is killed. So is all else that it leaves, or under `exec` only the rest
 * of its process group. What SIGKILL cannot end, as on a hung mount, is given up after two more. */
#pragma once

#include "worker/jobs.h"

struct process;

struct process_handlers {
    void (*started)(void *context, pid_t pid);
    void (*output)(void *context, int stream, const void *bytes, size_t size);
    /* Comes last, and the process is gone. `end` has only the outcome, the code and the times.
     * With `hung` the start came to a place that does not answer, and the job has been held up. */
    void (*ended)(void *context, const Pb__Finished *end, bool hung);
};

/* Reaps the worker's children. */
struct processes *processes_create(struct worker *worker, struct error *error);

/* Only after the warden has killed the tasks, and the lanes are gone. Calls no handler. */
void processes_destroy(struct processes *processes);

/* Handlers run later, from the loop. */
struct process *process_start(struct job *job, const Pb__Start *start,
                              const struct process_handlers *handlers, void *context,
                              struct error *error);

/* SIGTERM to its whole tree, then SIGKILL. The first stop names the outcome; `code` is for those
 * outcomes that carry no signal. */
void process_stop(struct process *process, enum task_outcome outcome, uint32_t code);

/* To its process group. */
void process_signal(struct process *process, int signal);

/* While its output is not read the task waits. What is in the pipes at its end still comes. */
void process_set_reading(struct process *process, bool reading);
