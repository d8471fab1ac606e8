#include "ganglia/dump/dump.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/loop.h"

enum { GZIP_WINDOW_BITS = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8, GZIP_STEP_BYTES = 16 * 1024 };

struct dump {
    int socket;
    struct dump_settings settings;
    struct event *writable;
    double deadline;

    struct pack outgoing;
    size_t sent;
    bool filled; /* with the last slice */

    struct pack plain;
    z_stream compressor;
};

static void compress_slice(struct dump *dump)
{
    z_stream *stream = &dump->compressor;

    stream->next_in = dump->plain.data;
    stream->avail_in = dump->plain.size;
    do {
        stream->next_out = pack_extend(&dump->outgoing, GZIP_STEP_BYTES);
        if (!stream->next_out)
            return;
        stream->avail_out = GZIP_STEP_BYTES;
        deflate(stream, dump->filled ? Z_FINISH : Z_NO_FLUSH);
        dump->outgoing.size -= stream->avail_out;
    } while (stream->avail_out == 0);
}

static int make_slice(struct dump *dump)
{
    struct pack *slice = dump->settings.gzip ? &dump->plain : &dump->outgoing;

    pack_reset(&dump->plain);
    pack_reset(&dump->outgoing);
    dump->sent = 0;
    dump->filled = dump->settings.fill(dump->settings.context, slice);
    if (dump->settings.gzip)
        compress_slice(dump);
    return slice->failed || dump->outgoing.failed ? ENOMEM : 0;
}

/* Returns 0 or an errno. */
static int advance(struct dump *dump)
{
    int failure = dump->sent == dump->outgoing.size ? make_slice(dump) : 0;

    if (failure || dump->outgoing.size == 0)
        return failure;

    ssize_t sent = send(dump->socket, dump->outgoing.data + dump->sent,
                        dump->outgoing.size - dump->sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : errno;
    dump->sent += sent;
    return 0;
}

static void on_writable(evutil_socket_t socket, short what, void *context)
{
    struct dump *dump = context;
    bool late = what == EV_TIMEOUT || clock_monotonic() > dump->deadline;
    int failure = late ? ETIMEDOUT : advance(dump);

    if (!failure && (!dump->filled || dump->sent < dump->outgoing.size))
        return;

    /* Closing with unread input would reset the connection, and lose the end of the reply. */
    recv(socket, NULL, DUMP_SLICE_BYTES, MSG_TRUNC | MSG_DONTWAIT);
    event_del(dump->writable);
    dump->settings.ended(dump->settings.context, failure);
}

struct dump *dump_create(struct event_base *base, int socket, const struct dump_settings *settings)
{
    struct timeval stall = clock_timeval(fmin(settings->stall_seconds, settings->total_seconds));
    struct dump *dump = calloc(1, sizeof *dump);

    if (!dump) {
        file_close(socket);
        return NULL;
    }
    dump->socket = socket;
    dump->settings = *settings;
    dump->deadline = clock_monotonic() + settings->total_seconds;
    dump->writable = event_new(base, socket, EV_WRITE | EV_PERSIST, on_writable, dump);
    if (!dump->writable || event_add(dump->writable, &stall) < 0 ||
        (settings->gzip &&
         deflateInit2(&dump->compressor, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
                      GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)) {
        dump_destroy(dump);
        errno = ENOMEM;
        return NULL;
    }
    return dump;
}

void dump_destroy(struct dump *dump)
{
    if (!dump)
        return;
    loop_free_event(dump->writable);
    file_close(dump->socket);
    if (dump->settings.gzip)
        deflateEnd(&dump->compressor);
    pack_release(&dump->plain);
    pack_release(&dump->outgoing);
    free(dump);
}
