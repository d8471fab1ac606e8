/* What a datagram does to a cluster. */
#pragma once

#include "ganglia/datagram/datagram.h"
#include "ganglia/model/model.h"

enum apply_outcome {
    APPLY_DONE,
    APPLY_WANTS_METADATA, /* done, but the host has yet to describe it */
    APPLY_LACKS_METADATA, /* only a sign of life, for that reason */
    APPLY_REFUSED,        /* errno says why */
};

/* Takes metadata or a value. `name` and `address` are the sender's, and unused if it is spoofed.
 * The metrics "heartbeat" and "location" set fields of the host, and make no series. */
enum apply_outcome cluster_apply(struct cluster *cluster, const struct datagram *datagram,
                                 const char *name, const char *address, double now);

/* The name under which the model has a datagram's metric. Fails for one that is too long. */
int datagram_metric_name(const struct datagram *datagram, char name[MODEL_NAME_SIZE]);

/* The same for the host of one that is spoofed. */
const char *datagram_spoofed_name(const struct datagram *datagram, char room[MODEL_NAME_SIZE]);
