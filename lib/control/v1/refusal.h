/* The one frame of version 1 that clients still read. A client that is turned away before it has
 * said anything is of no known version, so it gets the refusal that every version understands. */
#pragma once

#include "control/message.h"

/* u32 errno, string message. */
enum { V1_CLIENT_REFUSED = 66 };

/* Only sends it: the caller then finishes the link. */
void message_refuse_any_version(struct link *link, int error, const char *text);

/* For a client: reads a FRAME_MESSAGE, or that refusal as a Refused. Another type gives NULL, and
 * so does a malformed frame, which also fails `body`. */
const Pb__Frame *message_read_reply(uint16_t type, struct unpack *body, struct arena *arena);
