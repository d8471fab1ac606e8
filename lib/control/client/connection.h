/* Frames over the control socket, for a caller that has no event loop. */
#pragma once

#include <poll.h>

#include "base/error.h"
#include "control/message.h"

enum { CONNECTION_MAX_OTHERS = 8 };

struct connection {
    int socket;
    int broken; /* an errno; frames that came before may still be unread */
    struct pack in, out;
    size_t in_taken, out_sent;
    size_t frame_start;
    bool awaits_room;   /* a flush has found the socket full since the last wait */
    struct arena arena; /* holds the latest message */
};

#define CONNECTION_CLOSED ((struct connection){.socket = -1})

/* In a task it shows the task's ticket, if the socket is that of the task's worker. */
int connection_open(struct connection *connection, const char *path, struct error *error);
void connection_close(struct connection *connection);

/* How long a dispatcher may take over its first answer: $VAGUS_TIMEOUT, or 30 s. */
double connection_timeout(void);

/* Says why no answer came. Returns -1. */
int connection_unanswered(const struct connection *connection, const char *path,
                          struct error *error);

/* Queues one of the kinds of Frame. */
void connection_send(struct connection *connection, const void *message);

/* Queue a frame of another type by packing its body between the two. */
struct pack *connection_begin(struct connection *connection, uint16_t type);
void connection_end(struct connection *connection);

/* Sends what the kernel will take now, and returns whether that was everything. If not, the next
 * wait ends as soon as there is room. */
bool connection_flush(struct connection *connection);

/* Sends, then waits up to `seconds` (which may be infinite) for bytes, room to send more, a signal
 * or an event on `others`. A closed connection only waits. */
void connection_wait(struct connection *connection, struct pollfd *others, size_t count,
                     double seconds);

/* The next frame that has come whole. `body` lasts until the next wait. */
bool connection_next(struct connection *connection, uint16_t *type, struct unpack *body);

/* Reads such a frame as a message, which lasts until the next is read. NULL if it is of another
 * type, or if it is malformed, which breaks the connection with EPROTO. */
const Pb__Frame *connection_read(struct connection *connection, uint16_t type, struct unpack *body);

/* The last two in one: the next message that has come whole, or NULL. */
const Pb__Frame *connection_next_message(struct connection *connection);
