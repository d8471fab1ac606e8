/* What a datagram does to a cluster. */
#pragma once

#include "ganglia/datagram/datagram.h"
#include "ganglia/model/model.h"

enum apply_outcome {
    APPLY_DONE,
    APPLY_LACKS_METADATA, /* a sign of life, from a host that has yet to describe it */
    APPLY_REFUSED,        /* errno says why */
};

/* Takes metadata or a value. `name` and `address` are the sender's, and unused if it is spoofed.
 * The metrics "heartbeat" and "location" set fields of the host, and make no series. */
enum apply_outcome cluster_apply(struct cluster *cluster, const struct datagram *datagram,
                                 const char *name, const char *address, double now);
