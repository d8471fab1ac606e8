/* Samples what a task's processes use, from /proc. It goes down from the processes that it is given
 * and those that it knows, so its cost does not depend on what else the node runs.
 *
 * Some of these files wait for a process that hangs: keep it off the loop. */
#pragma once

#include "worker/tree.h"
#include "worker/waits.h"

/* What a process has used, with the children that it has waited for. */
struct spent {
    double cpu_seconds;
    double read_bytes, written_bytes; /* by system calls, whatever the file */
    double storage_bytes;             /* that these and page faults have put in the page cache */
};

void spent_add(struct spent *sum, struct spent more);

/* Takes the bytes from an `io` file of /proc, unless that is empty. */
void spent_parse_io(struct spent *spent, const char *io);

struct sample {
    double taken_at;        /* on the monotonic clock */
    struct spent spent;     /* by all but those that the worker has reaped */
    struct spent unclaimed; /* its part by ended processes whose parents would not wait for them */

    /* Bytes of anonymous and shared memory. */
    double memory;   /* now, with each page once */
    double largest;  /* of one process now */
    double spike;    /* of one process ever */
    double vanished; /* of the largest process that has ended since the sample before */

    double mapped_files; /* the most that any process was ever seen to have resident */

    struct thread_times threads; /* see struct waits */
    struct thread_times first_thread;
    unsigned runnable;

    double cost; /* CPU seconds that this sample took, less the page tables' part */
};

/* Start it zeroed. */
struct sampler {
    bool memory_is_known; /* from a cgroup, so shared pages need not be told apart */
    pid_t first;          /* the task's first process */
    pid_list orphans;     /* its others whose parent is the worker */
    struct sample sample;

    struct member *members;
    struct waits waits;
    double page_tables_due;
};

void sampler_take(struct sampler *sampler);
void sampler_release(struct sampler *sampler);
