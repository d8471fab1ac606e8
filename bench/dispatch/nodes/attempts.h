/* A light worker's attempts. Each waits for its slots, lasts as many seconds as its first argument
 * says, succeeds without output, and is held until Release, across connections. */
#pragma once

#include "control/message.h"
#include "fleet.h"

/* Start it zeroed, but for `fleet`. */
struct attempts {
    struct fleet *fleet;
    struct link *link; /* while the node is admitted */
    struct attempt *by_id, *queue;
    unsigned used_slots;
};

void attempts_release(struct attempts *attempts);

int attempts_take_order(struct attempts *attempts, const Pb__Frame *frame);

/* Drops those that wait. The others are silent until their Resume. */
void attempts_disconnect(struct attempts *attempts);

/* The list is in the fleet's arena. */
int attempts_list_held(const struct attempts *attempts, Pb__Hello *hello);
