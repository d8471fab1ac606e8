/* What moves a farm's messages: the embedded runtime, MPI, or a pool's sockets. Its ends are
 * *peers*: first the ranks that it began with, of which 0 leads, then those that the leader has
 * recruited.
 *
 * The two functions at the end are exported for the MPI libraries, which must be of the same
 * version as libvagus. They are no part of its interface. */
#pragma once

#include "base/pack.h"
#include "vagus/dispatch.h"

#include <stdbool.h>
#include <sys/uio.h>

struct delivery {
    int peer;
    enum {
        DELIVERY_MESSAGE,
        DELIVERY_LEFT,      /* this or the next comes once */
        DELIVERY_LOST,      /* `data` is NULL, or says how */
        DELIVERY_NO_WORKER, /* not from a peer: a pool can start none, and `data` says why */
    } kind;
    uint8_t *data; /* aligned to 8 bytes */
    size_t size;
    void *memory; /* for the receiver to free */
};

/* A function that fails leaves a message for vagus_last_error. */
struct carrier {
    int rank, size;
    bool on_cluster;    /* so that it can recruit on other nodes */
    bool survives_loss; /* of a rank, so that one whose task hangs can end itself */
    int abandoned;      /* set before `destroy`: peers that hang, and so have not said STOPPED */

    /* The leader's sends never block. The others' return once the message is on its way. One to a
     * peer that is gone is dropped. */
    int (*send)(struct carrier *carrier, int peer, const void *data, size_t size);

    /* Only in a pool, where any thread may also call `send` at a worker. The message goes on with
     * the parts, padded to a multiple of 8. The leader's are in use until the peer has answered or
     * is gone. */
    int (*send_parts)(struct carrier *carrier, int peer, const struct pack *start,
                      const struct iovec *parts, int count);

    /* Returns 1 with a delivery, or 0 after `timeout` seconds, which are not negative. */
    int (*receive)(struct carrier *carrier, double timeout, struct delivery *delivery);

    /* NULL if it cannot. Returns the new peer, which is reported lost if it never comes up. */
    int (*recruit)(struct carrier *carrier, const char *node, bool takes_slot);

    void (*destroy)(struct carrier *carrier);
};

#pragma GCC visibility push(default)

/* Takes over the carrier, even when it fails. */
struct vagus_farm *vagus_private_farm_create(struct carrier *carrier);

/* Sets errno and the message for vagus_last_error. Returns -1. */
int vagus_private_fail(int code, const char *message);

#pragma GCC visibility pop
