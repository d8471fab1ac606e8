/* One stream of a task's output, kept until the dispatcher has it safely. The newest part is in
 * memory, and the rest in a nameless file that is written and read off the loop. */
#pragma once

#include "worker/jobs.h"

struct capture;

struct capture_handlers {
    /* It is no longer full. */
    void (*room)(void *context);
    /* Answers capture_load. `bytes` is NULL, with errno set, if the file cannot be read. */
    void (*loaded)(void *context, const uint8_t *bytes, size_t size);
};

/* Start it zeroed but for the first three. The job must outlive it. */
struct capture {
    const struct job *job;
    const struct capture_handlers *handlers;
    void *context;

    uint64_t size;
    struct pack tail;
    struct spill *spill; /* NULL while the output is short */
};

/* Fails once the disk takes no more and memory is full. The capture keeps what it had. */
int capture_append(struct capture *capture, const void *bytes, size_t size);

/* Whether the writer should wait for `room`, because the disk is behind. */
bool capture_is_full(const struct capture *capture);

/* Whether it waits for a disk that does not answer. */
bool capture_is_hung(const struct capture *capture);

/* The bytes from `offset`, which is below the size, as far as they lie together in memory. NULL if
 * they are in the file: then capture_load fetches some, one load at a time. */
const uint8_t *capture_peek(const struct capture *capture, uint64_t offset, size_t *size);
void capture_load(struct capture *capture, uint64_t offset);

/* No handler is called after this. It never waits for the disk. */
void capture_release(struct capture *capture);
