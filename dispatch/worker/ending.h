/* How a running task comes to its end, and the state that process.c, ending.c and shortage.c share
 * for that. Other parts use process.h. */
#pragma once

#include "worker/invocation.h"
#include "worker/meter.h"
#include "worker/pipes.h"
#include "worker/process.h"
#include "worker/spawn.h"
#include "worker/sweeper.h"

struct process {
    struct job *job;
    const struct process_handlers *handlers; /* NULL once it has ended, while its start hangs on */
    void *context;
    struct invocation invocation;
    struct spawn spawn;
    struct call start;
    atomic_bool start_unwanted;
    struct pipes pipes;
    struct group *group; /* or NULL */
    struct meter *meter;
    struct tree tree;
    struct sweep sweep;
    bool holds_slots;
    uint64_t held_gpus; /* see gpus_held */

    /* WARNED: it has had its job's warning signal. IN_GRACE: SIGTERM, or its first process has
     * exited and left its output open. */
    enum { RUNNING, WARNED, IN_GRACE, KILLING } phase;
    struct event *timer; /* for the end of the phase, or of a pause between kills */
    double kill_pause;
    bool paused;
    unsigned stop_sweeps; /* that are still to follow the one under way */
    bool exited;          /* its first process */
    bool just_reaped;
    bool stopped; /* its outcome is named */
    bool vacated; /* it has left nothing in its group */
    int status;
    enum memory_kill memory_kill;
    struct process_end end;
    struct process *prev, *next;
};

struct processes {
    struct process *all;
    unsigned count;
    bool paused;
    struct offload *offload; /* the worker's */
    int signals;
    struct event *child_ended, *hush_over;
    struct reaper *reaper;
    struct orphans *orphans;
    struct sweeper *sweeper;
    struct shortage *shortage;
};

/* ---- Of process.c ---- */

/* 0 before it has one. */
pid_t process_pid(const struct process *process);

/* Its start is over, and its end has not been told. */
bool process_is_running(const struct process *process);
void process_free(struct process *process);

/* ---- Of ending.c ---- */

/* Makes its timer, and starts its time limit. */
int ending_prepare(struct process *process);

/* Its start is over: does what was asked meanwhile. */
void ending_catch_up(struct process *process);

/* The first outcome that is named counts. */
void ending_name(struct process *process, enum task_outcome outcome, uint32_t code);

/* SIGKILL at once. */
void ending_kill(struct process *process, enum task_outcome outcome);

/* Kills it, if the kernel has killed a part of it for lack of memory. */
void ending_check_memory(struct process *process);

/* Looks whether the task has ended, after anything has happened. May free the process. */
void ending_advance(void *context);

/* Tells of its end now. May free the process. */
void ending_finish(struct process *process, bool hung);
