#include "keeper/pump.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"

enum { MOST_BACKLOG = 1 << 20, LARGEST_IO = 256 << 10 };

struct side {
    struct bufferevent *stream; /* NULL once it is closed */
    struct side *other;
};

struct pump {
    struct side sides[2];
};

static void close_side(struct side *side)
{
    if (side->stream)
        bufferevent_free(side->stream);
    side->stream = NULL;
}

static size_t backlog(const struct side *side)
{
    return evbuffer_get_length(bufferevent_get_output(side->stream));
}

static void on_readable(struct bufferevent *stream, void *context)
{
    struct side *other = ((struct side *)context)->other;

    if (other->stream)
        bufferevent_write_buffer(other->stream, bufferevent_get_input(stream));
    if (!other->stream || backlog(other) >= MOST_BACKLOG)
        bufferevent_disable(stream, EV_READ);
}

static void on_drained(struct bufferevent *stream UNUSED, void *context)
{
    struct side *side = context;

    if (side->other->stream)
        bufferevent_enable(side->other->stream, EV_READ);
    else
        close_side(side);
}

static void on_ended(struct bufferevent *stream, short what, void *context)
{
    struct side *side = context;

    if (what & BEV_EVENT_CONNECTED)
        return;
    /* A rank that has hung up may have left words that are yet to be read. */
    if (what & BEV_EVENT_WRITING && side->other->stream &&
        bufferevent_get_enabled(stream) & EV_READ) {
        bufferevent_disable(stream, EV_WRITE);
        bufferevent_enable(stream, EV_READ); /* on TLS, the failure has stopped reading too */
        return;
    }
    on_readable(stream, side);
    close_side(side);
    if (side->other->stream && backlog(side->other) == 0)
        close_side(side->other);
}

struct bufferevent *pump_open_pair(struct event_base *base, int *socket)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;

    struct bufferevent *stream = bufferevent_socket_new(base, ends[0], BEV_OPT_CLOSE_ON_FREE);
    if (!stream) {
        file_close(ends[0]);
        file_close(ends[1]);
        return NULL;
    }
    bufferevent_set_max_single_read(stream, LARGEST_IO);
    bufferevent_set_max_single_write(stream, LARGEST_IO);
    *socket = ends[1];
    return stream;
}

struct pump *pump_create(struct bufferevent *stream, int *socket)
{
    struct pump *pump = malloc(sizeof *pump);
    struct bufferevent *plain = pump ? pump_open_pair(bufferevent_get_base(stream), socket) : NULL;

    if (!plain) {
        bufferevent_free(stream);
        free(pump);
        return NULL;
    }
    *pump = (struct pump){{{stream, &pump->sides[1]}, {plain, &pump->sides[0]}}};
    for (struct side *side = pump->sides; side < pump->sides + 2; side++) {
        bufferevent_setcb(side->stream, on_readable, on_drained, on_ended, side);
        bufferevent_enable(side->stream, EV_READ | EV_WRITE);
    }
    return pump;
}

void pump_destroy(struct pump *pump)
{
    if (!pump)
        return;
    close_side(&pump->sides[0]);
    close_side(&pump->sides[1]);
    free(pump);
}
