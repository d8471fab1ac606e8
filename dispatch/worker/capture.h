/* One stream of a task's output, kept until the dispatcher has it safely: in memory while it is
 * small, then in a nameless file. */
#pragma once

#include <sys/types.h>

#include "base/pack.h"

struct capture {
    uint64_t size;
    struct pack memory;
    int file; /* or -1 */
};

#define CAPTURE_EMPTY ((struct capture){.file = -1})

/* `folder` is where the file goes. After a failure the capture holds what it did before. */
int capture_append(struct capture *capture, const void *bytes, size_t size, const char *folder);

/* The `size` bytes from `offset`: where they lie, or else read into `buffer`. NULL on failure. */
const void *capture_read(const struct capture *capture, uint64_t offset, size_t size, void *buffer);

void capture_release(struct capture *capture);
