/* Reaps the worker's children, and learns all that the kernel knows of what they used. */
#pragma once

#include "worker/sampler.h"

struct remains {
    int status;
    struct spent spent;
    struct thread_times first_thread;
    /* Bytes, of it or of one of the children that it waited for, with mapped files. */
    double most_resident;
    bool resident_is_bound; /* that is not measured, but was no more */
};

struct reaper *reaper_create(void);
void reaper_destroy(struct reaper *reaper);

/* A child that has ended, or 0. It can still be asked for its session and mark. */
pid_t reaper_peek(void);

void reaper_reap(struct reaper *reaper, pid_t pid, struct remains *remains);
