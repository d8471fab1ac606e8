#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "control/client/feed.h"
#include "control/client/internal.h"

static const double FIRST_PAUSE = 0.02, LONGEST_PAUSE = 1;

/* No more clients may queue frames while this much is unsent. */
enum { MOST_UNSENT = 256 << 10 };

/* ---- The connection ---- */

static void close_connection(struct hub *hub)
{
    if (hub->watched_for)
        doorbell_watch(&hub->doorbell, hub->connection.socket, 0);
    connection_close(&hub->connection);
    hub->watched_for = 0;
    hub->reading = hub->writing = 0;
    hub->unanswered = HASH_COUNT(hub->clients);
    HASH_FIND(hh, hub->clients, &hub->reading, sizeof hub->reading, hub->current);
    for (struct client *client = hub->clients; client; client = client->hh.next) {
        client->introduction = INTRODUCTION_DUE;
        client_note_new_connection(client);
        hub_queue(client);
    }
}

struct hub *hub_create(const char *socket, bool expected, struct error *error)
{
    struct hub *hub = malloc(sizeof *hub);

    if (!hub) {
        error_no_memory(error);
        return NULL;
    }
    *hub = (struct hub){.connection = CONNECTION_CLOSED,
                        .patience = INFINITY,
                        .deadline = INFINITY,
                        .pause = FIRST_PAUSE,
                        .doorbell = DOORBELL_CLOSED};
    if (file_path(hub->socket, error, "%s", socket) == 0 &&
        (connection_open(&hub->connection, socket, error) == 0 || expected))
        return hub;
    hub_destroy(hub);
    return NULL;
}

void hub_destroy(struct hub *hub)
{
    if (!hub)
        return;
    connection_close(&hub->connection);
    doorbell_close(&hub->doorbell);
    free(hub);
}

const char *hub_socket(const struct hub *hub)
{
    return hub->socket;
}

/* ---- Its clients ---- */

int hub_add(struct hub *hub, struct client *client, struct error *error)
{
    HASH_ADD(hh, hub->clients, channel, sizeof client->channel, client);
    if (HASH_ADD_FAILED(client))
        return error_no_memory(error);
    client->hub = hub;
    if (client->channel == hub->reading)
        hub->current = client;
    hub->unanswered++;
    hub_queue(client);
    return 0;
}

void hub_queue(struct client *client)
{
    if (!client->is_queued)
        DL_APPEND(client->hub->queued, client);
    client->is_queued = true;
}

static void unqueue(struct client *client)
{
    if (client->is_queued)
        DL_DELETE(client->hub->queued, client);
    client->is_queued = false;
}

static void cease_to_await(struct client *client)
{
    struct hub *hub = client->hub;

    hub->unanswered -= client->introduction != INTRODUCTION_ANSWERED;
    client->introduction = INTRODUCTION_ANSWERED;
    if (hub->unanswered == 0) {
        hub->deadline = INFINITY;
        hub->lost = false;
    }
}

void hub_remove(struct client *client)
{
    struct hub *hub = client->hub;

    if (client->channel != 0 && client->introduction != INTRODUCTION_DUE)
        connection_send(hub_connection_for(client), &(Pb__Leave){MESSAGE(leave)});
    cease_to_await(client);
    unqueue(client);
    HASH_DEL(hub->clients, client);
    if (hub->current == client)
        hub->current = NULL;
    if (hub->failed == client)
        hub->failed = NULL;
}

struct connection *hub_connection_for(const struct client *client)
{
    struct hub *hub = client->hub;

    if (hub->writing != client->channel)
        connection_send(&hub->connection,
                        &(Pb__Channel){MESSAGE(channel), .number = client->channel});
    hub->writing = client->channel;
    return &hub->connection;
}

/* ---- Sending and waiting ---- */

static bool is_congested(const struct hub *hub)
{
    return hub->connection.out.size - hub->connection.out_sent >= MOST_UNSENT;
}

/* Gives each queued client one turn, as far as there is room. Returns how long to wait at most. */
static double send_frames(struct hub *hub)
{
    const struct client *last = hub->queued ? hub->queued->prev : NULL;
    double seconds = INFINITY;

    for (struct client *client = NULL; client != last && !hub->failed;) {
        if (client && is_congested(hub))
            return connection_flush(&hub->connection) ? 0 : seconds;
        client = hub->queued;

        int status = client_send_frames(client, &seconds, &hub->failure_text);
        unqueue(client);
        if (status > 0)
            hub_queue(client);
        if (status < 0) {
            hub->failed = client;
            hub->failure = errno;
        }
    }
    return hub->failed ? 0 : seconds;
}

static void wait_with_feed(struct hub *hub, struct pollfd *others, size_t count, double seconds)
{
    struct feed *feed = hub->current ? hub->current->feed : NULL;
    struct pollfd all[CONNECTION_MAX_OTHERS] = {
        {feed ? feed_descriptor(feed, &seconds) : -1, POLLIN, 0}};

    for (size_t i = 0; i < count; i++)
        all[1 + i] = others[i];
    connection_wait(&hub->connection, all, 1 + count, seconds);
    for (size_t i = 0; i < count; i++)
        others[i] = all[1 + i];
    if (all[0].revents)
        feed_read(feed);
}

void hub_wait(struct hub *hub, struct pollfd *others, size_t count, double seconds)
{
    double now = clock_monotonic();

    if (hub->unanswered > 0 && !hub->lost && isinf(hub->deadline))
        hub->deadline = now + connection_timeout();
    if (hub->connection.socket < 0 && hub->clients && now >= hub->retry_at) {
        hub->pause = fmin(2 * hub->pause, LONGEST_PAUSE);
        hub->retry_at = now + hub->pause;
        connection_open(&hub->connection, hub->socket, NULL);
    }
    if (hub->connection.socket >= 0)
        seconds = fmin(seconds, send_frames(hub));
    else if (hub->clients)
        seconds = fmin(seconds, hub->retry_at - now);
    wait_with_feed(hub, others, count, fmin(seconds, hub->deadline - now));
}

int hub_descriptor(struct hub *hub, struct error *error)
{
    if (hub->doorbell.descriptor < 0 && doorbell_open(&hub->doorbell, error) < 0)
        return -1;
    return hub->doorbell.descriptor;
}

void hub_rearm(struct hub *hub, bool at_once)
{
    const struct connection *connection = &hub->connection;
    uint32_t events = EPOLLIN | (hub->queued || connection->out.size > 0 ? EPOLLOUT : 0);
    double due = hub->deadline;

    if (hub->doorbell.descriptor < 0)
        return;
    if (connection->socket < 0 && hub->clients)
        due = fmin(due, hub->retry_at);
    if (connection->socket >= 0 && events != hub->watched_for &&
        doorbell_watch(&hub->doorbell, connection->socket, events) == 0)
        hub->watched_for = events;
    doorbell_set(&hub->doorbell, at_once || hub->failed ? 0 : due);
}

/* ---- Reading ---- */

/* Returns whether the dispatcher had been lost. */
static bool note_answer(struct hub *hub, struct client *client)
{
    bool was_lost = hub->lost;

    hub->was_answered = true;
    hub->lost = false;
    hub->deadline = INFINITY; /* the others' time starts anew */
    hub->pause = FIRST_PAUSE;
    cease_to_await(client);
    return was_lost;
}

static int take_refusal_of_all(struct hub *hub, const Pb__Refused *refused, struct error *error)
{
    hub->connection.broken = EAGAIN;

    /* A dispatcher that has no room for another client now. The jobs go on, so try again. */
    if (hub->was_answered && refused->error == EAGAIN)
        return 0;
    return error_set(error, refused->error, "%s", refused->text);
}

static int take_frame(struct hub *hub, const Pb__Frame *frame, struct client **client,
                      struct client_event *event, struct error *error)
{
    if (frame->kind_case == PB__FRAME__KIND_CHANNEL) {
        hub->reading = frame->channel->number;
        HASH_FIND(hh, hub->clients, &hub->reading, sizeof hub->reading, hub->current);
        return 0;
    }
    if (frame->kind_case == PB__FRAME__KIND_REFUSED && hub->reading == 0) {
        *client = NULL;
        return take_refusal_of_all(hub, frame->refused, error);
    }
    if (!hub->current)
        return 0;

    bool is_answer =
        frame->kind_case == PB__FRAME__KIND_ACCEPTED || frame->kind_case == PB__FRAME__KIND_REFUSED;
    bool is_back = is_answer && note_answer(hub, hub->current);
    int status = client_take_frame(hub->current, frame, event, error);
    if (status != 0 || !is_back)
        return status;
    *client = NULL;
    return client_notice(event, "the dispatcher is back");
}

/* Called when every frame that has come is read. */
static int check_connection(struct hub *hub, struct client_event *event, struct error *error)
{
    struct connection *connection = &hub->connection;

    if (connection->broken) {
        int status = hub->clients && (hub->patience <= 0 || connection->broken == EPROTO)
                         ? connection_unanswered(connection, hub->socket, error)
                         : 0;

        close_connection(hub);
        if (status < 0)
            return -1;
        if (hub->clients && hub->was_answered && !hub->lost) {
            hub->lost = true;
            hub->deadline = clock_monotonic() + hub->patience;
            return client_notice(event, "lost the dispatcher; waiting for it to come back");
        }
    }
    if (isinf(hub->deadline) || clock_monotonic() < hub->deadline)
        return 0;
    if (hub->lost)
        return error_set(error, ETIMEDOUT, "the dispatcher at %s did not come back within %g s",
                         hub->socket, hub->patience);
    return connection_unanswered(connection, hub->socket, error);
}

int hub_next(struct hub *hub, struct client **client, struct client_event *event,
             struct error *error)
{
    int status = 0;

    if ((*client = hub->failed))
        return error_set(error, hub->failure, "%s", hub->failure_text.text);
    while (status == 0) {
        *client = hub->current;
        if (hub->current && (status = client_take_pending(hub->current, event, error)) != 0)
            break;

        const Pb__Frame *frame = connection_next_message(&hub->connection);
        if (!frame) {
            *client = NULL;
            return check_connection(hub, event, error);
        }
        status = take_frame(hub, frame, client, event, error);
    }
    return status;
}
