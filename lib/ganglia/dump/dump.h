/* Sends a long reply to a client, one slice a turn of the loop, and then closes the connection. A
 * slice is made only when the one before it has left, so a slow client costs one slice. */
#pragma once

#include <stdbool.h>

#include "base/pack.h"

enum { DUMP_SLICE_BYTES = 128 * 1024 };

struct dump;
struct event_base;

struct dump_settings {
    double stall_seconds; /* the longest that the client may read nothing */
    double total_seconds;
    bool gzip;

    /* Adds about DUMP_SLICE_BYTES to the empty `out`. Returns true after the last slice. */
    bool (*fill)(void *context, struct pack *out);
    /* Called once, from the loop. `failure` is 0 or an errno, ETIMEDOUT for a deadline. Call
     * dump_destroy here. */
    void (*ended)(void *context, int failure);
    void *context;
};

/* Takes over `socket`, even when it fails. */
struct dump *dump_create(struct event_base *base, int socket, const struct dump_settings *settings);
void dump_destroy(struct dump *dump);
