/* A byte stream between two ranks inside their sessions with the coordinator. Its window bounds
 * what the head holds for it, and keeps a rank that does not read from stalling any other. */
#pragma once

#include "keeper/meeting.h"

struct relay;

/* Stores the stream's end, the caller's, in `socket`. Destroy it before `session`. */
struct relay *relay_create(struct event_base *base, struct link *session, uint32_t member,
                           int *socket);
void relay_destroy(struct relay *relay);

void relay_take(struct relay *relay, enum meeting_signal signal, struct unpack *body);

/* link_begin for a signal to another rank's keeper. */
struct pack *relay_begin(struct link *session, uint32_t member, enum meeting_signal signal);
