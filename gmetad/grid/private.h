/* What the grid's own files share. */
#pragma once

#include "grid/grid.h"

#define OBSERVE(grid, event, ...)                                          \
    do {                                                                   \
        if ((grid)->observer.event)                                        \
            (grid)->observer.event((grid)->observer.context, __VA_ARGS__); \
    } while (0)

/* Keeps the tracks and presences in step with the model. */
struct model_observer tracks_observer(struct grid *grid);

/* Tells the observer if the host has come up or gone down. Returns whether it is up. */
bool presence_check(struct grid *grid, struct host *host, double now);

/* Tells the observer of the host's series that have gone stale. */
void tracks_check(struct grid *grid, const struct host *host, double now);

void member_destroy(struct member *member);

/* Counts the hosts, and notices a series or source that has fallen silent. False if the member
 * should go. */
bool member_patrol(struct member *member, double now);

/* The callback of a member's `sweeper`. */
void sweep_continue(int unused, short what, void *context);

/* Sets the timer for the next multiple of `step` in the samples' time, and returns the last one. */
uint32_t metronome_beat(const struct grid *grid, struct event *timer, uint32_t step);
