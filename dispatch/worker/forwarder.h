/* Carries the datagrams of this node's gmond over the worker's connection, for a head that hears
 * none. It keeps the latest of each metric, so that the head gets those sent only once too. */
#pragma once

#include "worker/worker.h"

/* Takes over the bound UDP socket of the settings. */
struct forwarder *forwarder_create(struct worker *worker);
void forwarder_destroy(struct forwarder *forwarder);

/* Both accept NULL, for a node without a gmond. */
void forwarder_start(struct forwarder *forwarder);
void forwarder_stop(struct forwarder *forwarder);
