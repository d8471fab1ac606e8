/* The two pipes that carry a task's output and errors to the worker. */
#pragma once

#include <event2/event.h>

#include "worker/identity.h"

typedef void pipes_reader(void *context, int stream, const void *bytes, size_t size);

/* Start it with the last three fields set, and -1 for the write ends. */
struct pipes {
    int write_ends[2];       /* for the task */
    struct event *events[2]; /* NULL once closed */
    bool held_back;          /* nobody has yet said whether to read them */
    pipes_reader *read;
    void (*woken)(void *context); /* after a read from the loop; may close the pipes */
    void *context;
};

/* They are not read before pipes_set_reading. After a failure they still have to be closed. */
int pipes_open(struct pipes *pipes, struct event_base *base, const struct identity *owner);
void pipes_close(struct pipes *pipes);

/* While they are not read, a task that writes has to wait. */
void pipes_set_reading(struct pipes *pipes, bool reading);

/* Closes our own write ends, and reads what is there now. Those ends stay open until the task has
 * exited, so that its end wakes us once and not twice. */
void pipes_drain(struct pipes *pipes);

/* Whether every writer has gone, and all has been read. */
bool pipes_have_ended(const struct pipes *pipes);
