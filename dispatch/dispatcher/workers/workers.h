/* Talks to workers: turns their reports into events, and events into orders. */
#pragma once

#include <jansson.h>

#include "dispatcher/store/store.h"

struct workers_settings {
    const char *folder;
    const struct key *key; /* the cluster's */
    struct lease *lease;   /* may be NULL */
    struct endpoint listen;
    struct string_list submit_hosts;
    const char *cluster;
    const char *metrics_channel;
    const char *stream_socket; /* NULL to do without metrics */
    uint64_t output_quota;     /* of each job */

    /* Takes over one end of a tunnel from a client on that node. */
    void (*accept_client)(void *context, int socket, const char *user, struct node *node);
    void *context;

    /* Whether the job's tasks could have gone to that node. */
    bool (*could_run)(const struct job *job, const struct node *node);
};

/* Listens, and writes the address to dispatcher.address in the state folder. */
struct workers *workers_create(struct event_base *base, struct state *state, struct store *store,
                               const struct workers_settings *settings, struct error *error);
void workers_destroy(struct workers *workers);

/* A few times a second: pings, drops those that have gone silent, and lets metrics grow stale. */
void workers_tick(struct workers *workers);

/* Where nodes reach this head and its standbys, with commas between. */
void workers_list_heads(const struct workers *workers, struct pack *text);

/* Hands gmetad the `metrics` of a `publish` query. */
int workers_publish(struct workers *workers, const json_t *metrics, struct error *error);
