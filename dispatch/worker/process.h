/* One running task: its start, its output, its limits, and the end of all that it started.
 *
 * A task has ended when its first process has, and its output is closed. Whatever still holds the
 * output two seconds later is killed, and so is the rest of its process group. */
#pragma once

#include "worker/jobs.h"

struct process;

struct process_handlers {
    void (*started)(void *context, pid_t pid);
    void (*output)(void *context, int stream, const void *bytes, size_t size);
    /* Comes last. `end` has only the outcome, the code and the times. The process is freed after
     * the call. */
    void (*ended)(void *context, const Pb__Finished *end);
};

/* Makes the worker a subreaper, and reaps its children. */
struct processes *processes_create(struct worker *worker);

/* Only after the warden has killed the tasks and the offload is gone. Calls no handler. */
void processes_destroy(struct processes *processes);

/* `job` and what `start` points to must outlive the process. Handlers run later, from the loop. */
struct process *process_start(struct job *job, const Pb__Start *start,
                              const struct process_handlers *handlers, void *context,
                              struct error *error);

/* SIGTERM to its whole tree, then SIGKILL. The first stop names the outcome; `code` is for those
 * outcomes that carry no signal. */
void process_stop(struct process *process, enum task_outcome outcome, uint32_t code);

/* To its process group. */
void process_signal(struct process *process, int signal);
