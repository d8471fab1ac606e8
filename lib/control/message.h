/* The messages of vagus.proto in C. One is made in place, and what it points to is borrowed:
 *
 *     message_send(link, &(Pb__Attach){MESSAGE(attach), .job = 7});
 *
 * A string that was left out is NULL in a message made so, and "" in one that was unpacked. */
#pragma once

#include <vagus.pb-c.h>

#include "base/arena.h"
#include "base/link.h"
#include "base/string_list.h"

#define MESSAGE(name) .base = PROTOBUF_C_MESSAGE_INIT(&pb__##name##__descriptor)

/* The type of a frame whose body is a Frame. Lower ones are version 1's, and the ranks'. */
enum { FRAME_MESSAGE = 1024 };

/* Appends any message. */
void message_pack(struct pack *out, const void *message);

/* The message lasts until the arena is reset. NULL if it is malformed, or for lack of memory. */
void *message_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                     struct arena *arena);

/* A deep copy on the heap, which reads as an unpacked one does. NULL for lack of memory. */
void *message_clone(const void *message);
void message_free(void *clone);

/* Makes `message` the `kind` of an envelope, a Frame or an Event. Does nothing if it has none such.
 */
void message_enclose(void *envelope, const void *message);

/* Appends the body of a FRAME_MESSAGE that holds `message`. */
void message_pack_frame(struct pack *out, const void *message);

/* Takes the body of a FRAME_MESSAGE. One that is malformed, or would take over 128 MiB of memory,
 * gives NULL and fails `body`. */
const Pb__Frame *message_unpack_frame(struct unpack *body, struct arena *arena);

/* A peer of an earlier version gets a sender that translates. */
typedef void message_sender(struct link *link, const void *message);
void message_send(struct link *link, const void *message);

ProtobufCBinaryData message_bytes(const void *bytes, size_t size);

/* A `bytes` field that holds strings. Without its last NUL it reads as an empty list. */
struct string_list message_strings(ProtobufCBinaryData field);
ProtobufCBinaryData message_of_strings(struct string_list list);

/* The items of a `repeated string` field, which point into `list`. NULL for lack of memory. */
const char **message_split_strings(struct string_list list, size_t *count, struct arena *arena);
