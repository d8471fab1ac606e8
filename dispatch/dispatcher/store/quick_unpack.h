/* message_unpack for the millions of small events of a large job. protobuf-c makes several passes
 * over each message and over all the fields of its type. This makes one, and leaves to protobuf-c
 * each message that has anything but the plainest of fields. */
#pragma once

#include "control/message.h"

/* Gives what message_unpack would, but the result may point into `bytes`. */
void *quick_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size,
                   struct arena *arena);
