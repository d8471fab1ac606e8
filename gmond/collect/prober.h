/* Makes the calls that may never return, such as statvfs or one into a GPU's driver.
 *
 * All that are submitted in one turn of the loop go to one thread, in order. One that takes over
 * PROBE_PATIENCE_SECONDS is left to that thread, and the rest go on in another. Until it returns,
 * other probes with its key fail at once. So what hangs costs only itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { PROBE_PATIENCE_SECONDS = 2, PROBE_KEY_SIZE = 128 };

struct event_base;
struct prober;

/* The first member of a block from malloc, which the prober frees. */
struct probe {
    void (*ask)(struct probe *probe); /* on a thread: it may touch nothing but the block */

    /* On the loop. Unless it has `answered`, look at nothing that `ask` writes. */
    void (*done)(struct probe *probe, bool answered);
    void *context;
    char key[PROBE_KEY_SIZE];

    /* Frees what the block owns, on any thread, once `ask` and `done` are over. It may be NULL. */
    void (*release)(struct probe *probe);
    struct probe *next;
};

struct prober *prober_create(struct event_base *base);

/* Waits for nothing, and calls no `done`. */
void prober_destroy(struct prober *prober);

/* `done` comes later, from the loop. */
void prober_submit(struct prober *prober, struct probe *probe);
