/* The part of a core that a worker has lately got, by its own clocks. It does no I/O.
 *
 * A round-robin goes at the pace of the worker whose weight is most too high. Metrics tell of new
 * load a second late, and not at all of what the node's daemons take; this tells of both. */
#pragma once

#include "policy/weight.h"

/* Start it zeroed. */
struct share {
    double seconds, cpu_seconds; /* of the runs since the last measurement */
    double measured, valid_until;
};

void share_note_run(struct share *share, double seconds, double cpu_seconds, double now);

/* Whether the worker got about what the metrics promise. While none does, the tasks may be waiting
 * for something other than a core, and their shares say nothing of load. */
bool share_confirms(const struct share *share, const struct policy_node *load, double now);

/* Raises the foreign load to what explains the share. */
void share_apply(const struct share *share, struct policy_node *load, double now);
