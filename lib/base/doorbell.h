/* One descriptor for somebody else's event loop. It is readable while a socket that it watches is
 * ready, and from a set time on. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct doorbell {
    int descriptor, timer;
    double due;
};

#define DOORBELL_CLOSED ((struct doorbell){.descriptor = -1, .timer = -1})

int doorbell_open(struct doorbell *doorbell, struct error *error);
void doorbell_close(struct doorbell *doorbell);

/* `events` are epoll's. Watch with 0 before closing the socket, since a child may hold it open. */
int doorbell_watch(struct doorbell *doorbell, int socket, uint32_t events);

/* By clock_monotonic; 0 is now, and INFINITY never. Does nothing to one that is closed. */
void doorbell_set(struct doorbell *doorbell, double due);
