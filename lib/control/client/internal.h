/* Shared by hub.c, which owns the connection, and job.c, which handles the messages of one job. */
#pragma once

#include "base/doorbell.h"
#include "base/hash.h"
#include "control/client/handover.h"
#include "control/client/hub.h"
#include "control/client/results.h"

struct client {
    struct hub *hub;
    uint64_t channel; /* 0 if the hub is its own */
    void *owner;
    struct handover handover;
    struct results results;
    uint64_t job;
    bool attached; /* it has no input to hand over */
    bool accepted; /* ever */

    /* Of the present connection. */
    enum { INTRODUCTION_DUE, INTRODUCTION_SENT, INTRODUCTION_ANSWERED } introduction;
    bool staging; /* it is not past the staged files */
    bool watch_sent, cancel_sent, serve_settled;

    bool watching, cancelled, serves_files;
    uint32_t watch_flags, watch_task;
    struct feed *feed; /* or NULL */

    bool is_queued;
    struct client *prev, *next; /* among those that have frames to send */
    UT_hash_handle hh;
};

struct hub {
    char socket[PATH_MAX];
    struct connection connection;
    struct client *clients; /* by channel */
    struct client *queued;
    struct client *current; /* whose frames are being read, or NULL */
    uint64_t last_channel, reading, writing;

    size_t unanswered; /* clients that are not accepted on the present connection */
    double patience;
    double deadline; /* for an answer; infinite while all is well */
    bool was_answered, lost;
    double retry_at, pause;

    struct client *failed; /* in hub_wait, for hub_next to tell of */
    int failure;
    struct error failure_text, notice;

    struct doorbell doorbell;
    uint32_t watched_for;
};

/* ---- hub.c ---- */

int hub_add(struct hub *hub, struct client *client, struct error *error);
void hub_remove(struct client *client);

/* The next hub_wait is to call client_send_frames. */
void hub_queue(struct client *client);

/* The connection, set to send on the client's channel. */
struct connection *hub_connection_for(const struct client *client);

/* ---- job.c ---- */

void client_note_new_connection(struct client *client);

/* Queues whatever the present connection has not carried yet. Lowers `seconds` to when it should be
 * called again. Returns 1 if so, or 0 if only a change to the client calls for that. */
int client_send_frames(struct client *client, double *seconds, struct error *error);

/* Both return 1 if they fill `event`. The second is for events that need no further frame. */
int client_take_frame(struct client *client, const Pb__Frame *frame, struct client_event *event,
                      struct error *error);
int client_take_pending(struct client *client, struct client_event *event, struct error *error);

static inline int client_notice(struct client_event *event, const char *text)
{
    *event = (struct client_event){.type = CLIENT_NOTICE, .notice = text};
    return 1;
}
