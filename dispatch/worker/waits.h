/* How long a task's threads have been runnable without a CPU.
 *
 * Linux counts that for each thread, adds a wait only once it is over, and forgets the count with
 * the thread. So each thread is followed from sample to sample. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Start it zeroed. The sums are of every thread that was ever seen, as it was last seen. */
struct waits {
    double wait_seconds;
    double cpu_seconds;
    unsigned runnable; /* in the latest round */
    unsigned round;
    struct thread *threads;
};

void waits_release(struct waits *waits);

/* A round is this, then waits_read for the threads, and then waits_end_round. */
void waits_begin_round(struct waits *waits);

/* `folder` is /proc/PID/task, open. */
void waits_read(struct waits *waits, int folder, pid_t process, pid_t id);

/* Forgets the threads that were not read, unless `was_skipped` says so of their process. */
void waits_end_round(struct waits *waits, bool (*was_skipped)(void *context, pid_t process),
                     void *context);

struct thread_times {
    double cpu_seconds, wait_seconds;
};

/* A thread's part of the sums. */
struct thread_times waits_of(const struct waits *waits, pid_t id);

/* Parses a schedstat file. Zeros if it is empty. */
struct thread_times thread_times_parse(const char *schedstat);
