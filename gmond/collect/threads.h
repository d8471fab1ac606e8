/* Counts the runnable threads of a process, at a cost that does not grow with those that sleep.
 *
 * A process of few threads has them all read. For a larger one, the count is the cores that it used
 * by its CPU clock, times how much longer its threads were runnable than they ran. That ratio comes
 * from a sample of threads that were once found runnable. All are searched for a new sample when
 * those outside it get busy, and an allowance bounds how often. */
#pragma once

#include <sched.h>

#include "collect/allowance.h"
#include "collect/processes.h"

/* In threads read, at some 7 microseconds each. */
#define THREADS_ALLOWANCE ((struct allowance){.per_second = 25, .most = 150000})

struct thread_counter {
    const char *proc_root;
    const cpu_set_t *cpus;   /* count the threads on these CPUs alone; or NULL */
    double elapsed;          /* seconds since the last census */
    double runnable_per_cpu; /* by the kernel; it stands in for the ratio of a missing sample */
    struct allowance allowance;
    pid_t last_turn; /* what is left of the allowance goes round the processes, by id */
};

/* Begins a census. Set the fields above `allowance` first. */
void threads_begin(struct thread_counter *counter);

/* Call it at each census. For a large process it gives a mean since the last. */
double threads_count_runnable(struct thread_counter *counter, struct process *process);
