#include "jobs/dispatcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/loop.h"
#include "base/net/socket.h"
#include "control/v1/refusal.h"

static const double patience_seconds = 3;

struct dispatcher_call {
    struct dispatcher *dispatcher;
    struct request *request;
    const struct listener *listener;
    void *state;
    struct link *link;
    struct event *deadline;
    struct dispatcher_call *prev, *next;
};

struct dispatcher {
    struct event_base *base;
    struct dispatcher_call *calls;
    struct arena arena; /* for one frame at a time */
    char socket[];
};

static void hang_up(struct dispatcher_call *call)
{
    DL_DELETE(call->dispatcher->calls, call);
    link_destroy(call->link);
    loop_free_event(call->deadline);
    free(call);
}

static void fail(struct dispatcher_call *call, int code, const char *message)
{
    call->listener->renderer.release(call->state);
    request_fail(call->request, code, message);
    hang_up(call);
}

static void take_frame(struct dispatcher_call *call, const Pb__Frame *frame)
{
    struct error error;
    int result = frame->kind_case == PB__FRAME__KIND_REFUSED
                     ? error_set(&error, frame->refused->error, "%s", frame->refused->text)
                     : call->listener->frame(call->state, frame, &error);

    if (result < 0) {
        fail(call, errno, error.text);
    } else if (result > 0) {
        request_render(call->request, &call->listener->renderer, call->state);
        hang_up(call);
    }
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct dispatcher_call *call = context;
    struct arena *arena = &call->dispatcher->arena;
    const Pb__Frame *frame = message_read_reply(type, body, arena);

    if (frame)
        take_frame(call, frame);
    arena_reset(arena);
}

static void on_closed(void *call, UNUSED const char *why)
{
    fail(call, EAGAIN, "the dispatcher hung up");
}

static void on_deadline(UNUSED evutil_socket_t socket, UNUSED short events, void *call)
{
    fail(call, EAGAIN, "the dispatcher does not answer");
}

static int dial(struct dispatcher_call *call, double patience, struct error *error)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};
    struct event_base *base = call->dispatcher->base;
    int socket = socket_connect_local(call->dispatcher->socket, NULL);

    if (socket < 0)
        return error_set(error, EAGAIN, "the dispatcher is not running: %s", strerror(errno));
    call->link = link_from_socket(base, socket, &handlers, call);
    call->deadline = evtimer_new(base, on_deadline, call);
    if (!call->link || !call->deadline)
        return error_no_memory(error);
    loop_after(call->deadline, patience > 0 ? patience : patience_seconds);
    return 0;
}

struct link *dispatcher_call(struct dispatcher *dispatcher, struct request *request,
                             const struct listener *listener, void *state, double patience,
                             struct error *error)
{
    struct dispatcher_call *call = NULL;

    if (!dispatcher) {
        error_set(error, ENOENT, "there are no jobs here: gmetad.conf names no dispatcher_socket");
    } else if (!(call = malloc(sizeof *call))) {
        error_no_memory(error);
    } else {
        *call = (struct dispatcher_call){
            .dispatcher = dispatcher, .request = request, .listener = listener, .state = state};
        DL_APPEND(dispatcher->calls, call);
        if (dial(call, patience, error) == 0)
            return call->link;
        hang_up(call);
    }
    listener->renderer.release(state);
    return NULL;
}

struct dispatcher *dispatcher_create(struct event_base *base, const char *socket)
{
    struct dispatcher *dispatcher = calloc(1, sizeof *dispatcher + strlen(socket) + 1);

    if (dispatcher) {
        dispatcher->base = base;
        memcpy(dispatcher->socket, socket, strlen(socket) + 1);
    }
    return dispatcher;
}

void dispatcher_destroy(struct dispatcher *dispatcher)
{
    struct dispatcher_call *call, *next;

    if (!dispatcher)
        return;
    DL_FOREACH_SAFE (dispatcher->calls, call, next)
        fail(call, EAGAIN, "gmetad is stopping");
    arena_release(&dispatcher->arena);
    free(dispatcher);
}
