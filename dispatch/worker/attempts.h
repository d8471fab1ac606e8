/* The attempts that the head has sent: they wait for slots, run, are reported, and are kept with
 * their output until the head releases them. */
#pragma once

#include "worker/worker.h"

struct attempts *attempts_create(struct worker *worker);

/* After processes_destroy. */
void attempts_destroy(struct attempts *attempts);

/* The frames WIRE_START, _ABORT, _SIGNAL, _RESUME and _RELEASE. */
void attempts_take_frame(struct attempts *attempts, uint16_t type, struct unpack *body);

/* Starts what can start now, and drops what waited for a job that proved unfit. */
void attempts_advance(struct attempts *attempts);

/* Sends results and output, as far as the link has room. */
void attempts_report(struct attempts *attempts);

/* Drops those that have not started. The others go on, unreported until WIRE_RESUME. */
void attempts_disconnect(struct attempts *attempts);

/* The list that ends a WIRE_HELLO. */
void attempts_pack_held(const struct attempts *attempts, struct pack *out);
