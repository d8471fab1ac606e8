/* What is behind vagus/jobs.h.
 *
 *   client.c   the connection, and the loop that the calls turn
 *   job.c      the calls on one job
 *   events.c   events that wait for the caller
 *   listing.c  queries */
#pragma once

#include <limits.h>

#include "control/client/hub.h"
#include "engine/engine.h"
#include "vagus/jobs.h"

struct kept_event;

struct vagus_job {
    struct vagus_client *owner;
    struct client *channel; /* only until it is stored, and while it is watched */
    int64_t id;             /* 0 until it is stored */
    bool is_watched, has_ended;
    enum vagus_job_state state;
    int failure; /* an errno */
    char *why_failed;
    void *context;

    /* For vagus_job_read, whose job has no events. */
    struct pack *sink;
    enum vagus_stream sink_stream;

    struct kept_event *events;
    struct vagus_job *prev, *next;
};

struct vagus_client {
    struct hub *hub;
    char folder[PATH_MAX];
    struct vagus_job *jobs;
    size_t channels;
    unsigned submitted_in_turn;
    struct kept_event *events, *taken;
};

/* ---- client.c ---- */

/* Sends, waits up to `seconds` for something to come, and takes in all that has. */
void client_turn(struct vagus_client *client, double seconds);

/* Turns until `is_met`. Fails with ETIMEDOUT, saying that `what` has not happened. */
int client_turn_until(struct vagus_client *client, bool (*is_met)(const void *context),
                      const void *context, double timeout, const char *what);

/* For the end of each call. */
void client_rearm(struct vagus_client *client);

/* ---- job.c ---- */

void job_take_event(struct vagus_job *job, const struct client_event *event);

/* With the present errno. */
void job_fail(struct vagus_job *job, const char *why);

/* ---- events.c ---- */

/* Copies it, with what it points to. */
int events_add(struct vagus_client *client, struct vagus_event event);
void events_drop_of(struct vagus_job *job);

/* Frees the one that was taken before. NULL if there is none. */
const struct vagus_event *events_take(struct vagus_client *client);

struct vagus_event event_of_result(const struct client_result *result,
                                   char text[TASK_OUTCOME_TEXT_SIZE]);
