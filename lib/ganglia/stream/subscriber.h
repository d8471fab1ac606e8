/* Follows metrics on gmetad's local socket. gmetad may start later, stop and start again: the
 * subscriber keeps dialling, and gets all current values anew each time that it gets through. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/string_list.h"

struct event_base;
struct subscriber;

struct subscriber_settings {
    const char *socket_path;
    const char *cluster;        /* whose hosts count before others of the same name; or NULL */
    const char *const *metrics; /* STREAM_HEARTBEAT may be among them */
    size_t metric_count;

    /* `value` is NaN if it is no number, stale, expired or unknown; `age` is in seconds. It must
     * not destroy the subscriber. */
    void (*received)(void *context, const char *host, const char *metric, double value, double age);
    /* Gets the body of each STREAM_DRAIN. May be NULL. */
    void (*asked_to_drain)(void *context, struct unpack *body);
    void *context;
};

/* Copies `settings` and its strings. */
struct subscriber *subscriber_create(struct event_base *base,
                                     const struct subscriber_settings *settings);
void subscriber_destroy(struct subscriber *subscriber);

/* In place of the earlier list. All current values come anew. */
int subscriber_follow(struct subscriber *subscriber, const char *const *metrics, size_t count);

/* As for STREAM_DRAINED. It is sent if it has changed, and whenever gmetad is reached. */
void subscriber_report_drained(struct subscriber *subscriber, struct string_list drained);

/* Has gmetad drop that host of our cluster. Call it only while connected. */
void subscriber_forget(struct subscriber *subscriber, const char *host);

bool subscriber_is_connected(const struct subscriber *subscriber);

/* Hands gmetad a datagram from the numeric address `sender`. As with UDP, it is dropped while
 * gmetad is away or far behind. */
void subscriber_forward(struct subscriber *subscriber, const char *sender, const void *datagram,
                        size_t size);
