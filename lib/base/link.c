#include "base/link.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/frame.h"

enum { FINISH_SECONDS = 5, LARGEST_IO = 256 << 10, KEPT_SCRATCH = 128 << 10 };

struct link {
    struct bufferevent *stream;
    struct event *wakeup; /* carries work out of link_* calls and into the loop */
    const struct link_handlers *handlers;
    void *context;
    struct pack scratch;
    uint64_t frames_sent;
    enum { OPEN, FINISHING, PEER_GONE, BROKEN, CLOSED } state;
    bool is_plain; /* the socket's bytes are the frames', with no TLS between */
    bool paused;
    bool in_handler;
    bool destroyed; /* by a handler; freed when that returns */
    char why[160];
};

static void release(struct link *link)
{
    int saved_errno = errno;

    if (link->wakeup)
        event_free(link->wakeup);
    bufferevent_free(link->stream);
    pack_release(&link->scratch);
    free(link);
    errno = saved_errno;
}

static void end_as(struct link *link, int state, const char *why)
{
    if (link->state == OPEN)
        snprintf(link->why, sizeof link->why, "%s", why);
    if ((int)link->state < state)
        link->state = state;
    bufferevent_disable(link->stream, EV_READ);
    event_active(link->wakeup, 0, 0);
}

/* libevent reads a socket 4 kB at a time. An end or an error is left for it to find. */
static void read_ahead(struct link *link, size_t missing)
{
    struct evbuffer *input = bufferevent_get_input(link->stream);
    struct evbuffer_iovec room;

    evbuffer_unfreeze(input, 0);
    if (evbuffer_expand(input, missing) == 0 &&
        evbuffer_reserve_space(input, (ssize_t)missing, &room, 1) == 1) {
        ssize_t size = read(bufferevent_getfd(link->stream), room.iov_base, missing);

        room.iov_len = (size_t)MAX(size, 0);
        evbuffer_commit_space(input, &room, 1);
    }
    evbuffer_freeze(input, 0);
}

/* Returns whether it delivered a frame. */
static bool deliver_frame(struct link *link)
{
    struct evbuffer *input = bufferevent_get_input(link->stream);
    uint8_t header[FRAME_HEADER_SIZE];
    uint16_t type;
    size_t size;

    if (evbuffer_copyout(input, header, sizeof header) != sizeof header)
        return false;
    if (frame_read_header(header, &type, &size) < 0) {
        end_as(link, BROKEN, "the peer sent an oversized frame");
        return false;
    }

    size_t present = evbuffer_get_length(input) - sizeof header;
    if (present < size && link->is_plain && link->state == OPEN)
        read_ahead(link, MIN(size - present, LARGEST_IO));
    if (evbuffer_get_length(input) < sizeof header + size)
        return false;

    const uint8_t *frame = evbuffer_pullup(input, (ssize_t)(sizeof header + size));
    if (!frame) {
        end_as(link, BROKEN, "out of memory");
        return false;
    }

    struct unpack body = unpack_from(frame + sizeof header, size);
    link->handlers->frame(link->context, type, &body);
    evbuffer_drain(input, sizeof header + size);
    if (body.failed)
        end_as(link, BROKEN, "the peer sent a malformed frame");
    return true;
}

static bool may_deliver(const struct link *link)
{
    return !link->destroyed && !link->paused && (link->state == OPEN || link->state == PEER_GONE);
}

static bool is_over(const struct link *link)
{
    return link->state == BROKEN || (link->state == PEER_GONE && !link->paused) ||
           (link->state == FINISHING && link_backlog(link) == 0);
}

static void advance(struct link *link, bool drained)
{
    link->in_handler = true;
    if (drained && link->state == OPEN && link->handlers->drained)
        link->handlers->drained(link->context);
    while (may_deliver(link) && deliver_frame(link))
        ;
    if (!link->destroyed && is_over(link)) {
        link->state = CLOSED;
        bufferevent_disable(link->stream, EV_READ | EV_WRITE);
        link->handlers->closed(link->context, link->why);
    }
    link->in_handler = false;
    if (link->destroyed)
        release(link);
}

static void on_readable(struct bufferevent *stream UNUSED, void *link)
{
    advance(link, false);
}

static void on_drained(struct bufferevent *stream UNUSED, void *link)
{
    advance(link, true);
}

static void on_wakeup(evutil_socket_t socket UNUSED, short what, void *context)
{
    struct link *link = context;

    if (what & EV_TIMEOUT)
        end_as(link, BROKEN, "timed out");
    advance(link, false);
}

static void on_event(struct bufferevent *stream, short what, void *context)
{
    struct link *link = context;

    if (what & BEV_EVENT_CONNECTED)
        return;

    const char *why = what & BEV_EVENT_EOF || errno == 0 ? "connection closed" : strerror(errno);
    /* A peer that answers and hangs up fails our next write before we have read the answer. */
    if (link->state == OPEN && what & BEV_EVENT_WRITING && !link->paused) {
        bufferevent_disable(stream, EV_WRITE);
        bufferevent_enable(stream, EV_READ); /* on TLS, the failure has stopped reading too */
        return;
    }
    end_as(link, link->state == OPEN || link->state == PEER_GONE ? PEER_GONE : BROKEN, why);
}

struct link *link_create(struct bufferevent *stream, const struct link_handlers *handlers,
                         void *context)
{
    struct link *link = calloc(1, sizeof *link);

    if (!link) {
        bufferevent_free(stream);
        return NULL;
    }
    *link = (struct link){.stream = stream, .handlers = handlers, .context = context};
    link->wakeup = event_new(bufferevent_get_base(stream), -1, 0, on_wakeup, link);
    bufferevent_setcb(stream, on_readable, on_drained, on_event, link);
    bufferevent_set_max_single_read(stream, LARGEST_IO);
    bufferevent_set_max_single_write(stream, LARGEST_IO);
    if (!link->wakeup || bufferevent_enable(stream, EV_READ | EV_WRITE) < 0) {
        release(link);
        return NULL;
    }
    event_active(link->wakeup, 0, 0); /* frames may have come with a handshake */
    return link;
}

struct link *link_from_socket(struct event_base *base, int socket,
                              const struct link_handlers *handlers, void *context)
{
    struct bufferevent *stream = NULL;

    if (evutil_make_socket_nonblocking(socket) == 0)
        stream = bufferevent_socket_new(base, socket, BEV_OPT_CLOSE_ON_FREE);
    if (!stream) {
        close(socket);
        return NULL;
    }

    struct link *link = link_create(stream, handlers, context);
    if (link)
        link->is_plain = true;
    return link;
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    if (link->in_handler)
        link->destroyed = true;
    else
        release(link);
}

struct pack *link_begin(struct link *link, uint16_t type)
{
    pack_reset(&link->scratch);
    frame_begin(&link->scratch, type);
    return &link->scratch;
}

void link_end(struct link *link)
{
    struct pack *frame = &link->scratch;

    frame_end(frame, 0);
    link->frames_sent++;
    if (link->state == OPEN &&
        (frame->failed || bufferevent_write(link->stream, frame->data, frame->size) < 0))
        end_as(link, BROKEN, "a frame was too large to send");
    if (frame->capacity > KEPT_SCRATCH)
        pack_release(frame);
}

void link_send(struct link *link, uint16_t type, const void *body, size_t size)
{
    pack_raw(link_begin(link, type), body, size);
    link_end(link);
}

size_t link_backlog(const struct link *link)
{
    return evbuffer_get_length(bufferevent_get_output(link->stream));
}

uint64_t link_frames_sent(const struct link *link)
{
    return link->frames_sent;
}

void link_set_paused(struct link *link, bool paused)
{
    if (paused == link->paused)
        return;
    link->paused = paused;
    if (paused) {
        bufferevent_disable(link->stream, EV_READ);
        return;
    }
    if (link->state == OPEN)
        bufferevent_enable(link->stream, EV_READ);
    event_active(link->wakeup, 0, 0);
}

void link_finish(struct link *link, const char *why)
{
    end_as(link, link->state == OPEN || link->state == FINISHING ? FINISHING : BROKEN, why);
    event_add(link->wakeup, &(struct timeval){.tv_sec = FINISH_SECONDS});
}
