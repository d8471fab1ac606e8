/* What the collectives are built from. A step that fails makes the later ones do nothing, so an
 * algorithm reads straight through and looks at the outcome once. */
#pragma once

#include "calls/request.h"

enum { MOST_CHILDREN = 16 };

struct collective {
    struct vagus_group *group;
    enum vagus_type type;
    double deadline;
    bool failed; /* with errno and the message set */
};

struct collective collective_begin(struct vagus_group *group, enum vagus_type type, int root);

/* Returns 0, or breaks the group for everyone and returns -1. */
int collective_end(struct collective *collective);

/* Checks a caller's buffer, and returns its size in bytes. */
size_t collective_size(struct collective *collective, const void *data, size_t count);

/* malloc; NULL once the collective has failed. */
void *collective_allocate(struct collective *collective, size_t size);

/* Sends and receives at the same time. Either rank may be VAGUS_NULL_RANK. What comes must fill
 * `in`. */
void collective_exchange(struct collective *collective, int to, const void *out, size_t out_size,
                         int from, void *in, size_t in_size);
void collective_send(struct collective *collective, int to, const void *data, size_t size);
void collective_receive(struct collective *collective, int from, void *data, size_t size);

/* This rank's place in a binomial tree. Places count from the root, and each subtree has
 * consecutive ones: its own, and those up to `end`. */
struct tree {
    int place, end;
    int parent; /* a rank, or VAGUS_NULL_RANK */
    int child_count;
    struct branch {
        int rank, place, end;
    } children[MOST_CHILDREN]; /* the smallest subtree first */
};

struct tree tree_around(const struct collective *collective, int root);
