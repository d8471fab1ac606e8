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
};

/* What a task really does, which the dispatcher learns only at its end. */
struct behaviour {
    double seconds; /* on an idle machine of speed 1 */
    double threads; /* that are runnable; 0 for as many as its slots */
    uint32_t exit_code;
};

struct process {
    uint64_t attempt;
    unsigned slots;
    struct behaviour behaviour;
    bool running;      /* else it waits for its slots */
    double since;      /* it runs, or waits */
    double time_limit; /* seconds */
    double done;       /* of behaviour.seconds */
};

struct machine {
    struct machine_spec spec;
    ARRAY(struct process) processes; /* in the order in which they came */
    unsigned busy_slots;
    double own_threads, foreign_threads;
    double time; /* up to which its processes' work is counted. The calls below act as of then */
};

void machine_catch_up(struct machine *machine, double now);

/* NULL if it has none for that attempt. */
struct process *machine_find(const struct machine *machine, uint64_t attempt);

/* Starts the first process that waits, if its slots are free. Returns it, or NULL. */
const struct process *machine_start_next(struct machine *machine);

/* Those after it move up. */
void machine_remove(struct machine *machine, struct process *process);

/* Whether it has done its work, has reached its time limit, or has waited too long for slots. */
bool process_is_over(const struct machine *machine, const struct process *process);
bool process_is_done(const struct process *process);

/* When the next process will be over, if the load stays as it is; or INFINITY. */
double machine_next_end(const struct machine *machine);
