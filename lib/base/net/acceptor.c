#include "base/net/acceptor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"

enum { MOST_IN_ONE_TURN = 32 };
static const double REST_SECONDS = 0.25;

struct acceptor {
    int listener;
    struct event *readable;
    struct event *rested;
    acceptor_callback *accepted;
    void *context;
    struct complaint exhausted;
};

static void on_readable(evutil_socket_t listener, short what UNUSED, void *context)
{
    struct acceptor *acceptor = context;

    for (int i = 0; i < MOST_IN_ONE_TURN; i++) {
        struct address peer = {0};
        socklen_t size = sizeof peer;
        int socket = accept4(listener, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (socket < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
                log_complain(&acceptor->exhausted, "cannot accept a connection: %s",
                             strerror(errno));
                event_del(acceptor->readable);
                loop_after(acceptor->rested, REST_SECONDS);
            }
            return;
        }
        address_unmap(&peer);
        acceptor->accepted(acceptor->context, socket, &peer);
    }
}

static void on_rested(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct acceptor *acceptor = context;

    event_add(acceptor->readable, NULL);
}

struct acceptor *acceptor_create(struct event_base *base, int listener, acceptor_callback *accepted,
                                 void *context)
{
    struct acceptor *acceptor = calloc(1, sizeof *acceptor);

    if (!acceptor) {
        file_close(listener);
        return NULL;
    }
    *acceptor = (struct acceptor){.listener = listener, .accepted = accepted, .context = context};
    acceptor->readable = event_new(base, listener, EV_READ | EV_PERSIST, on_readable, acceptor);
    acceptor->rested = evtimer_new(base, on_rested, acceptor);
    if (!acceptor->readable || !acceptor->rested || event_add(acceptor->readable, NULL) < 0) {
        acceptor_destroy(acceptor);
        return NULL;
    }
    return acceptor;
}

void acceptor_destroy(struct acceptor *acceptor)
{
    if (!acceptor)
        return;
    loop_free_event(acceptor->readable);
    loop_free_event(acceptor->rested);
    file_close(acceptor->listener);
    free(acceptor);
}
