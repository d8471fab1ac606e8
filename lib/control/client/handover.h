/* A job's description, staged files and tasks on their way to the dispatcher. All is kept until it
 * is stored there, so that it can be sent again over a new connection. */
#pragma once

#include "base/array.h"
#include "control/client/connection.h"
#include "control/job/spec.h"

/* A Tasks frame. */
struct sealed_batch {
    size_t size;
    uint32_t end; /* the index after its last task */
};

/* Start it zeroed. */
struct handover {
    Pb__JobSpec *spec;
    bool submitted; /* on some connection */

    uint32_t staged_file; /* the next byte to send */
    uint64_t staged_offset;

    ARRAY(Pb__Task *) batch; /* the latest tasks, which are in no frame yet */
    struct arena batch_memory;
    size_t batch_size;

    struct pack frames; /* of the batches that are not stored yet */
    ARRAY(struct sealed_batch) sealed;
    size_t frames_sent;
    uint32_t tasks;

    double first_added, last_added; /* only with JOB_AUTO */

    bool closed, close_sent, drops_waiting;
    bool failed; /* out of memory */
};

void handover_release(struct handover *handover);

/* Takes a copy, and checks it. */
int handover_set_spec(struct handover *handover, const Pb__JobSpec *spec, struct error *error);

int handover_add_task(struct handover *handover, uint32_t number, struct string_list arguments,
                      struct error *error);
bool handover_has_room(const struct handover *handover);

/* Queues Submit, and starts over with all that follows it. */
void handover_submit(struct handover *handover, struct connection *connection);

/* Sends staged files until they are all queued (1) or the connection is full (0). */
int handover_send_files(struct handover *handover, struct connection *connection,
                        struct error *error);

/* The dispatcher starts the longest JOB_AUTO tasks among those that it has, so the first tasks are
 * held back while more keep coming. Returns how many more seconds to hold them, or 0. */
double handover_gathering(const struct handover *handover);

void handover_send_tasks(struct handover *handover, struct connection *connection);

/* Forgets the first `tasks` tasks. */
void handover_note_stored(struct handover *handover, uint32_t tasks);
