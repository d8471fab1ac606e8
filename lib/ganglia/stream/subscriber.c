#include "ganglia/stream/subscriber.h"

#include <stdlib.h>
#include <string.h>

#include "base/link.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "ganglia/stream/stream.h"

#define REDIAL_SECONDS 0.5

enum { MOST_UNSENT_BYTES = 4 << 20 };

struct subscriber {
    struct event *redial;
    struct link *link;
    struct pack request; /* the body of STREAM_FOLLOW */
    struct pack drained; /* that of STREAM_DRAINED, if there is one */
    char *cluster;
    struct complaint absence;
    void (*received)(void *context, const char *host, const char *metric, double value, double age);
    void (*asked_to_drain)(void *context, struct unpack *body);
    void *context;
    char socket_path[];
};

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct subscriber *subscriber = context;

    if (type == STREAM_DRAIN && subscriber->asked_to_drain)
        subscriber->asked_to_drain(subscriber->context, body);
    if (type != STREAM_VALUE)
        return;

    const char *host = unpack_string(body);
    const char *metric = unpack_string(body);
    double value = unpack_double(body);
    double age = unpack_double(body);
    if (!body->failed)
        subscriber->received(subscriber->context, host, metric, value, age);
}

static void try_later(struct subscriber *subscriber, const char *why)
{
    log_complain(&subscriber->absence, "no live metrics from gmetad: %s", why);
    loop_after(subscriber->redial, REDIAL_SECONDS);
}

static void on_closed(void *context, const char *why)
{
    struct subscriber *subscriber = context;

    try_later(subscriber, why);
    link_destroy(subscriber->link);
    subscriber->link = NULL;
}

static void send_drained(struct subscriber *subscriber)
{
    const struct pack *body = &subscriber->drained;

    if (subscriber->link && body->size > 0 && !body->failed)
        link_send(subscriber->link, STREAM_DRAINED, body->data, body->size);
}

void subscriber_report_drained(struct subscriber *subscriber, struct string_list drained)
{
    struct unpack last = unpack_from(subscriber->drained.data, subscriber->drained.size);

    if (string_list_equal(string_list_unpack(&last), drained) && !last.failed)
        return;
    pack_reset(&subscriber->drained);
    string_list_pack(&subscriber->drained, drained);
    send_drained(subscriber);
}

static void on_redial(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};
    struct subscriber *subscriber = context;
    struct event_base *base = event_get_base(subscriber->redial);
    struct error error;
    int socket = socket_connect_local(subscriber->socket_path, &error);

    if (socket >= 0 && !(subscriber->link = link_from_socket(base, socket, &handlers, subscriber)))
        error_no_memory(&error);
    if (!subscriber->link) {
        try_later(subscriber, error.text);
        return;
    }
    link_send(subscriber->link, STREAM_FOLLOW, subscriber->request.data, subscriber->request.size);
    send_drained(subscriber);
    log_recovered(&subscriber->absence, "gmetad sends live metrics again");
}

int subscriber_follow(struct subscriber *subscriber, const char *const *metrics, size_t count)
{
    struct pack *request = &subscriber->request;

    pack_reset(request);
    pack_u32(request, (uint32_t)count);
    for (size_t i = 0; i < count; i++)
        pack_string(request, metrics[i]);
    pack_string(request, subscriber->cluster);
    if (request->failed)
        return error_no_memory(NULL);
    if (subscriber->link)
        link_send(subscriber->link, STREAM_FOLLOW, request->data, request->size);
    return 0;
}

struct subscriber *subscriber_create(struct event_base *base,
                                     const struct subscriber_settings *settings)
{
    size_t path_size = strlen(settings->socket_path) + 1;
    struct subscriber *subscriber = calloc(1, sizeof *subscriber + path_size);

    if (!subscriber)
        return NULL;
    memcpy(subscriber->socket_path, settings->socket_path, path_size);
    subscriber->received = settings->received;
    subscriber->asked_to_drain = settings->asked_to_drain;
    subscriber->context = settings->context;
    subscriber->redial = evtimer_new(base, on_redial, subscriber);
    subscriber->cluster = strdup(settings->cluster ? settings->cluster : "");
    if (!subscriber->redial || !subscriber->cluster ||
        subscriber_follow(subscriber, settings->metrics, settings->metric_count) < 0) {
        subscriber_destroy(subscriber);
        return NULL;
    }
    loop_after(subscriber->redial, 0);
    return subscriber;
}

void subscriber_destroy(struct subscriber *subscriber)
{
    if (!subscriber)
        return;
    link_destroy(subscriber->link);
    loop_free_event(subscriber->redial);
    pack_release(&subscriber->request);
    pack_release(&subscriber->drained);
    free(subscriber->cluster);
    free(subscriber);
}

void subscriber_forget(struct subscriber *subscriber, const char *host)
{
    struct pack *body = link_begin(subscriber->link, STREAM_FORGET);

    pack_string(body, host);
    pack_string(body, subscriber->cluster);
    link_end(subscriber->link);
}

bool subscriber_is_connected(const struct subscriber *subscriber)
{
    return subscriber->link != NULL;
}

void subscriber_forward(struct subscriber *subscriber, const char *sender, const void *datagram,
                        size_t size)
{
    if (!subscriber->link || link_backlog(subscriber->link) > MOST_UNSENT_BYTES)
        return;

    struct pack *body = link_begin(subscriber->link, STREAM_DATAGRAM);
    pack_string(body, sender);
    pack_bytes(body, datagram, size);
    link_end(subscriber->link);
}
