#include "relay/splice.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/loop.h"

enum { CHUNK_SIZE = 256 << 10 };

/* Bytes are only peeked at until the other socket has taken them, so a stream holds no memory of
 * ours, and a reader that is slow slows its writer. */
struct direction {
    struct splice *splice;
    int from, to;
    struct event *readable, *writable;
    bool has_ended;
};

struct splice {
    struct direction directions[2];
    void (*ended)(void *context);
    void *context;
};

static void destroy(struct splice *splice)
{
    for (int i = 0; i < 2; i++) {
        loop_free_event(splice->directions[i].readable);
        loop_free_event(splice->directions[i].writable);
    }
    file_close(splice->directions[0].from);
    file_close(splice->directions[1].from);
    free(splice);
}

static void end(struct direction *direction)
{
    struct splice *splice = direction->splice;

    direction->has_ended = true;
    event_del(direction->readable);
    shutdown(direction->to, SHUT_WR);
    if (splice->directions[0].has_ended && splice->directions[1].has_ended) {
        splice->ended(splice->context);
        destroy(splice);
    }
}

static void on_ready(evutil_socket_t socket UNUSED, short what, void *context)
{
    static char chunk[CHUNK_SIZE];
    struct direction *direction = context;

    if (what & EV_WRITE)
        event_add(direction->readable, NULL);

    ssize_t size = recv(direction->from, chunk, sizeof chunk, MSG_PEEK);
    ssize_t sent = size > 0 ? send(direction->to, chunk, (size_t)size, MSG_NOSIGNAL) : size;
    if (size == 0 || (sent < 0 && errno != EAGAIN)) {
        end(direction);
        return;
    }
    if (sent > 0)
        recv(direction->from, chunk, (size_t)sent, MSG_TRUNC); /* on TCP, that drops them */
    if (sent < size) {
        event_del(direction->readable);
        event_add(direction->writable, NULL);
    }
}

int splice_start(struct event_base *base, int first, int second, void (*ended)(void *context),
                 void *context)
{
    struct splice *splice = malloc(sizeof *splice);
    bool ready = splice;

    if (!splice) {
        file_close(first);
        file_close(second);
        return -1;
    }
    *splice = (struct splice){
        {{.from = first, .to = second}, {.from = second, .to = first}}, ended, context};
    for (struct direction *each = splice->directions; each < splice->directions + 2; each++) {
        each->splice = splice;
        each->readable = event_new(base, each->from, EV_READ | EV_PERSIST, on_ready, each);
        each->writable = event_new(base, each->to, EV_WRITE, on_ready, each);
        ready = ready && each->readable && each->writable && event_add(each->readable, NULL) == 0;
    }
    if (!ready)
        destroy(splice);
    return ready ? 0 : -1;
}
