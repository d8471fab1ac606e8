/* Reads and writes a job's files for its tasks on nodes that lack its folder. A node gets only what
 * its task's patterns name.
 *
 * What an attempt returns waits in a hidden folder, until the dispatcher says whether that attempt
 * counts. Nothing is kept in memory, so another courier can take over. These calls block. */
#pragma once

#include "control/client/connection.h"
#include "control/job/spec.h"

/* Whether the job needs one, and its folder is here. */
bool courier_can_serve(const Pb__JobSpec *spec);

void courier_answer(const Pb__JobSpec *spec, uint64_t job, const Pb__TaskRequest *request,
                    struct connection *connection);

/* Puts an attempt's files in their places, or drops them. After a failure, the error says where
 * the rest of them are. */
int courier_deliver(const Pb__JobSpec *spec, const Pb__Deliver *order, struct error *error);

/* Once the job has ended. */
void courier_clear(const Pb__JobSpec *spec);
