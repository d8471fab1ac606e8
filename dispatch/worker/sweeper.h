/* Signals the processes of tasks that have left their process groups. One reading of /proc serves
 * all the tasks that have asked meanwhile, on a thread that nothing else can hold up. */
#pragma once

#include "worker/tree.h"

struct event_base;
struct sweeper;

/* Start it zeroed but for the first three. */
struct sweep {
    struct tree *tree;
    void (*done)(void *context);
    void *context;

    int signal;
    pid_t spared;
    struct sweep **list; /* NULL unless it is under way */
    struct sweep *prev, *next;
};

struct sweeper *sweeper_create(struct event_base *base);

/* Calls no `done`. Cancel all sweeps first. */
void sweeper_destroy(struct sweeper *sweeper);

/* tree_signal, soon. It takes the place of what this sweep had under way. */
void sweep_start(struct sweep *sweep, struct sweeper *sweeper, int signal, pid_t spared);
void sweep_cancel(struct sweep *sweep);
