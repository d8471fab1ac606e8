/* The XML that answers a request, made in slices between which the grid may change. */
#pragma once

#include "grid/grid.h"
#include "ports/request.h"

/* Set the first two members, and zero the rest. */
struct reply {
    struct grid *grid;
    const struct request *request;

    bool has_begun;
    bool is_whole; /* the path selects nothing */
    bool is_in_cluster;
    bool members_are_done;
    /* By name, the last that was written. */
    struct cursor member;
    struct cursor host;
};

/* Writes until `out` holds `enough` bytes. Returns true after the last slice. */
bool reply_fill(struct reply *reply, struct pack *out, size_t enough);
