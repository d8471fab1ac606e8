/* A made-up machine and the processes on it. Threads share its cores equally. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

struct machine_spec {
    unsigned slots;
    double cores;         /* 0 for as many as slots */
    double speed;         /* 0 for 1 */
    uint64_t memory;      /* bytes */
    const char *resource; /* NAME=COUNT, or NULL */
    double yield_seconds;
};

/* What a task really does, which the dispatcher learns only by measuring it. */
struct behaviour {
    double seconds;   /* on an idle machine of speed 1 */
    double threads;   /* that are runnable while it does not wait; 0 for as many as its slots */
    double waiting;   /* the part of those seconds in which it needs no CPU */
    bool uses_server; /* which is then what it waits for */
    double memory;    /* bytes, to which it grows evenly */
    double grows_for; /* of its seconds */
    uint32_t exit_code;
};

struct process {
    uint64_t attempt;
    unsigned slots;
    bool at_once; /* it does not wait for them */
    bool reruns;
    uint64_t requested_memory;
    struct behaviour behaviour;

    bool running;      /* else it waits for its slots */
    double since;      /* it runs, or waits; moved on by each pause */
    double time_limit; /* seconds */
    double done, rate; /* of behaviour.seconds; and as much more each second */
    double wait_seconds;
    double report_at; /* INFINITY if it is not measured */
};

struct machine {
    struct machine_spec spec;
    ARRAY(struct process) processes; /* in the order in which they came */
    unsigned busy_slots;
    bool paused;
    double foreign_threads, foreign_memory;
    double server_delay; /* how much longer than usual a wait for the server is, as a part of it */
    double cpu_share;    /* of each runnable thread */
    double time; /* up to which its processes' work is counted. The calls below act as of then */
};

void machine_catch_up(struct machine *machine, double now);

/* NULL if it has none for that attempt. */
struct process *machine_find(const struct machine *machine, uint64_t attempt);

/* Starts the first process that waits, if its slots are free. Returns it, or NULL. */
struct process *machine_start_next(struct machine *machine);

/* Those after it move up. */
void machine_remove(struct machine *machine, struct process *process);

/* Whether it has done its work, has reached its time limit, or has waited too long for slots. */
bool process_is_over(const struct machine *machine, const struct process *process);
bool process_is_done(const struct process *process);

double process_cpu_seconds(const struct machine *machine, const struct process *process);
double process_memory(const struct process *process);

/* If memory has run out, the process that a worker would choose to give way; else NULL. */
struct process *machine_must_give_way(const struct machine *machine);

/* Call it after any change. Returns when the next process will be over, or be due to report, or
 * memory may run out; or INFINITY. */
double machine_share_out(struct machine *machine);
