#include "worker/pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "wire/wire.h"

static void close_read_end(struct pipes *pipes, int stream)
{
    if (!pipes->events[stream])
        return;

    int descriptor = event_get_fd(pipes->events[stream]);
    event_free(pipes->events[stream]);
    file_close(descriptor);
    pipes->events[stream] = NULL;
}

static void close_write_ends(struct pipes *pipes)
{
    file_close(pipes->write_ends[0]);
    file_close(pipes->write_ends[1]);
    pipes->write_ends[0] = pipes->write_ends[1] = -1;
}

/* Returns whether there may be more to read now. */
static bool read_once(struct pipes *pipes, int stream)
{
    char bytes[WIRE_CHUNK];

    if (!pipes->events[stream])
        return false;

    ssize_t size = read(event_get_fd(pipes->events[stream]), bytes, sizeof bytes);
    if (size > 0)
        pipes->read(pipes->context, stream, bytes, (size_t)size);
    else if (size == 0 || errno != EAGAIN)
        close_read_end(pipes, stream);
    return size > 0;
}

static void on_readable(evutil_socket_t descriptor, short what UNUSED, void *context)
{
    struct pipes *pipes = context;
    bool first = pipes->events[0] && event_get_fd(pipes->events[0]) == descriptor;

    read_once(pipes, first ? 0 : 1);
    pipes->woken(pipes->context);
}

int pipes_open(struct pipes *pipes, struct event_base *base, const struct identity *owner)
{
    for (int stream = 0; stream < 2; stream++) {
        int ends[2];

        if (pipe2(ends, O_CLOEXEC) < 0)
            return -1;
        pipes->write_ends[stream] = ends[1];
        pipes->events[stream] = event_new(base, ends[0], EV_READ | EV_PERSIST, on_readable, pipes);
        if (!pipes->events[stream]) {
            file_close(ends[0]);
            return -1;
        }
        /* Opening /dev/stdout takes the pipe's owner. */
        if ((owner->foreign && fchown(ends[1], owner->user, owner->group) < 0) ||
            fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
            return -1;
    }
    pipes->held_back = true;
    return 0;
}

void pipes_close(struct pipes *pipes)
{
    close_read_end(pipes, 0);
    close_read_end(pipes, 1);
    close_write_ends(pipes);
}

void pipes_set_reading(struct pipes *pipes, bool reading)
{
    pipes->held_back = false;
    for (int stream = 0; stream < 2; stream++) {
        if (pipes->events[stream] && reading)
            event_add(pipes->events[stream], NULL);
        else if (pipes->events[stream])
            event_del(pipes->events[stream]);
    }
}

void pipes_drain(struct pipes *pipes)
{
    enum { MOST_READS = 17 }; /* the largest pipe that a user can make, and its end */

    close_write_ends(pipes);
    for (int stream = 0; stream < 2; stream++)
        for (int i = 0; i < MOST_READS && read_once(pipes, stream); i++)
            ;
}

bool pipes_have_ended(const struct pipes *pipes)
{
    return !pipes->events[0] && !pipes->events[1];
}
