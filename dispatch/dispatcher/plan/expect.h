/* What a task is expected to take, where its job does not say. The evidence, from the best down:
 * the task's own earlier attempts, the last run with the same arguments, the job's other tasks,
 * and the user's earlier jobs of that name. */
#pragma once

#include "dispatcher/state/experience.h"
#include "policy/demand.h"

struct expectation {
    /* All are 0 while unknown. */
    uint64_t memory;       /* no more than the largest node has */
    uint64_t least_memory; /* that it has been seen to need */
    double cores;
    double seconds;       /* with those cores to itself */
    double settles_after; /* seconds, after which its memory stops growing */

    bool alike; /* the evidence agrees on the cores */
    bool moved; /* its last attempt was evicted */
    enum evidence evidence;
    unsigned witnesses;
};

struct expectation expect_task(const struct job *job, uint32_t index);

/* For the task that the job is to start next. */
struct expectation expect_next(const struct job *job);

/* The memory to reserve for a task with that peak. 0 if that is too little to matter. */
uint64_t expect_memory_for(double peak);

struct cpu_use cpu_use_of(const struct observation *observation);
