/* Version 1 of the frames and of the journal, to and from the messages of vagus.proto. Nothing
 * outside this folder knows its layout, which never changes.
 *
 * What is read points into `body` and `arena`. As after unpacking, no string is NULL, and nothing
 * but the layout has been checked. */
#pragma once

#include "control/message.h"

/* NULL for a type that is unknown. Also for a frame that is malformed or finds no memory, which
 * fails `body`. A Submit whose description is malformed has none, so that its client is told. */
const Pb__Frame *v1_read_client_frame(uint16_t type, struct unpack *body, struct arena *arena);
const Pb__Frame *v1_read_worker_frame(uint16_t type, struct unpack *body, struct arena *arena);

/* Both are message_senders, and leave out a kind that version 1 lacks. An Answer has to be whole,
 * and becomes the error E2BIG if it is too large for one frame. */
void v1_send_to_client(struct link *link, const void *message);
void v1_send_to_worker(struct link *link, const void *message);

typedef int v1_event_visitor(void *context, const Pb__Event *event);

/* Visits the events that one record of the journal stands for: none if it is malformed or unknown.
 * Their `clock` is 0, and so is their `time` where the record has none. Fails only if `visit` does,
 * or for lack of memory. */
int v1_read_event(uint16_t type, struct unpack *body, struct arena *arena, v1_event_visitor *visit,
                  void *context);
