/* Talks to clients: turns their requests into events, and the state into answers. */
#pragma once

#include <jansson.h>

#include "dispatcher/plan/plan.h"
#include "dispatcher/store/store.h"

struct clients_settings {
    const char *folder;
    const struct key *key;           /* the cluster's */
    struct string_list submit_hosts; /* nodes whose word on who a user is counts */
    struct string_list readers;      /* users who may see all commands and output */
    uint64_t output_quota;           /* of each job */

    /* For the `metrics` of a `publish` query. */
    int (*publish)(void *context, const json_t *metrics, struct error *error);
    void *context;
};

/* Listens on the control socket. */
struct clients *clients_create(struct event_base *base, struct state *state, struct plan *plan,
                               struct store *store, const struct clients_settings *settings,
                               struct error *error);

/* After store_stop. */
void clients_destroy(struct clients *clients);

/* Takes over one end of a tunnel from that node. */
void clients_add_remote(struct clients *clients, int socket, const char *user, struct node *node);

/* Tells watchers and ranks of the events since the last call. */
void clients_flush(struct clients *clients);

/* A few times a second. */
void clients_tick(struct clients *clients);
