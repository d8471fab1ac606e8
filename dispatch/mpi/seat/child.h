/* A process that a seat starts and watches. */
#pragma once

#include <sys/types.h>

#include "base/string_list.h"

struct event_base;

/* Start it zeroed but for the first two. */
struct child {
    void (*ended)(void *context, int status); /* as from wait(2) */
    void *context;
    pid_t pid; /* 0 unless it runs */
    struct event *exited;
};

/* A child that is `apart` has a process group of its own, which `vagus kill` does not reach. */
int child_start(struct child *child, struct event_base *base, struct string_list words,
                struct string_list environment, bool apart, struct error *error);

/* It goes on. */
void child_release(struct child *child);
