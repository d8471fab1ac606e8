#include "http/events.h"

#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "http/reply.h"
#include "http/server.h"

enum { MOST_STREAMS = 1000, EVENT_SIZE = 256 };

struct event_text {
    unsigned long serial;
    char text[EVENT_SIZE];
};

struct stream {
    struct events *events;
    struct MHD_Connection *connection;
    struct event_text sending;
    size_t sent;
    bool suspended;
    struct stream *prev, *next;
};

struct events {
    struct server *server;
    struct stream *streams;
    size_t stream_count;
    struct event_text latest;
    bool ended;
};

static ssize_t read_stream(void *context, UNUSED uint64_t position, char *out, size_t room)
{
    struct stream *stream = context;

    if (stream->events->ended)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (!stream->sending.text[stream->sent]) {
        if (stream->sending.serial == stream->events->latest.serial) {
            stream->suspended = true;
            MHD_suspend_connection(stream->connection);
            return 0;
        }
        stream->sending = stream->events->latest;
        stream->sent = 0;
    }
    size_t size = strnlen(stream->sending.text + stream->sent, room);
    memcpy(out, stream->sending.text + stream->sent, size);
    stream->sent += size;
    return (ssize_t)size;
}

static void close_stream(void *context)
{
    struct stream *stream = context;

    DL_DELETE(stream->events->streams, stream);
    stream->events->stream_count--;
    free(stream);
}

int events_subscribe(struct events *events, struct MHD_Connection *connection)
{
    const struct reply reply = {.status = MHD_HTTP_OK, .type = "text/event-stream"};

    if (events->stream_count >= MOST_STREAMS)
        return reply_refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                            "there are %d live viewers already", MOST_STREAMS);
    struct stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return -1;
    *stream = (struct stream){
        .events = events, .connection = connection, .sending.text = "retry: 1000\n\n"};
    DL_APPEND(events->streams, stream);
    events->stream_count++;

    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, EVENT_SIZE, read_stream, stream, close_stream);
    if (!response) {
        close_stream(stream);
        return -1;
    }
    /* Without the header nginx holds events back to fill its buffer. */
    bool queued = reply_add_headers(&reply, response) == 0 &&
                  MHD_add_response_header(response, "X-Accel-Buffering", "no") &&
                  MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return queued ? 0 : -1;
}

static void wake_streams(struct events *events)
{
    struct stream *stream;

    DL_FOREACH (events->streams, stream) {
        if (stream->suspended)
            server_resume(events->server, stream->connection);
        stream->suspended = false;
    }
}

void events_publish(struct events *events, const char *name, const char *data)
{
    events->latest.serial++;
    snprintf(events->latest.text, EVENT_SIZE, "event: %s\ndata: %s\n\n", name, data);
    wake_streams(events);
}

size_t events_count_viewers(const struct events *events)
{
    return events->stream_count;
}

struct events *events_create(struct server *server)
{
    struct events *events = calloc(1, sizeof *events);

    if (events)
        events->server = server;
    return events;
}

void events_end(struct events *events)
{
    if (!events)
        return;
    events->ended = true;
    wake_streams(events);
}

void events_destroy(struct events *events)
{
    free(events);
}
