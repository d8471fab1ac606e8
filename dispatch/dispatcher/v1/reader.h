/* Reads the parts that several of version 1's frames and records share. It packs its fields with
 * base/pack.h, one after another, and a reader ignores what follows them. */
#pragma once

#include "control/message.h"

/* Failure is sticky: read all the fields, then look at `in->failed`. */
struct v1_reader {
    struct unpack *in;
    struct arena *arena;
    bool out_of_memory; /* which also fails `in` */
};

/* Both return NULL for lack of memory. The second makes a shallow copy of a message. */
void *v1_allocate(struct v1_reader *reader, size_t size);
void *v1_keep(struct v1_reader *reader, const void *message);

/* Room for the pointers of a repeated message. Reads their number, which is refused unless the
 * input can hold so many of `least_size` bytes. After a failure it is 0. */
void *v1_read_repeated(struct v1_reader *reader, size_t least_size, size_t *count);

ProtobufCBinaryData v1_read_bytes(struct v1_reader *reader);

/* A string_list, as a list in a `bytes` field or as a `repeated string`. */
ProtobufCBinaryData v1_read_list(struct v1_reader *reader);
const char **v1_read_strings(struct v1_reader *reader, size_t *count);

/* u32 first index, u32 count, then for each: u32 number, list of arguments. */
Pb__Tasks *v1_read_tasks(struct v1_reader *reader);

/* A Hello without its held attempts. */
Pb__Hello *v1_read_hello(struct v1_reader *reader);

/* Encloses what has been read. NULL after a failure, or if `message` is NULL. */
const Pb__Frame *v1_finish_frame(struct v1_reader *reader, const void *message);
