#include "feed/feed.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/link.h"
#include "base/loop.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "ganglia/model/roster.h"
#include "ganglia/stream/stream.h"

#define HEARTBEAT_PAUSE_SECONDS 0.5

enum {
    MOST_CLIENTS = 64,
    MOST_FOLLOWED = 4096,
    SLICE_BYTES = 128 * 1024,
    MOST_UNSENT_BYTES = 16 << 20,
    RETRY_SECONDS = 2,
};

/* The store's answer may outlive the client. */
struct flush_request {
    struct client *client;
};

struct client {
    struct feed *feed;
    struct link *link;
    struct flush_request *flush;
    struct pack names; /* the bytes that `followed` borrows */
    struct roster followed;
    bool follows_heartbeat;

    /* How far the current values have been sent. */
    bool is_catching_up;
    struct cursor cluster;
    struct cursor host;
    struct client *prev, *next;
};

struct feed {
    struct grid *grid;
    struct channel *channel;
    struct problems *problems;
    struct problem problem;
    struct event *retry;
    struct acceptor *acceptor;
    struct client *clients;
    size_t client_count;
    char path[];
};

static void stop_following(struct client *client)
{
    free(client->followed.entries);
    client->followed = (struct roster){0};
    client->follows_heartbeat = client->is_catching_up = false;
}

static void drop_client(struct client *client)
{
    if (client->flush)
        client->flush->client = NULL;
    DL_DELETE(client->feed->clients, client);
    client->feed->client_count--;
    link_destroy(client->link);
    stop_following(client);
    pack_release(&client->names);
    free(client);
}

static void send_value(struct client *client, const struct host *host, const char *metric,
                       double value, double when)
{
    struct pack *body = link_begin(client->link, STREAM_VALUE);

    pack_string(body, host->name);
    pack_string(body, metric);
    pack_double(body, value);
    pack_double(body, fmax(0, clock_monotonic() - when));
    link_end(client->link);
}

/* A client that is cut off dials again, and then gets all current values. */
static void send_news(struct client *client, const struct host *host, const char *metric,
                      double value, double when)
{
    if (link_backlog(client->link) < MOST_UNSENT_BYTES) {
        send_value(client, host, metric, value, when);
    } else {
        stop_following(client);
        link_finish(client->link, "it does not keep up");
    }
}

static void send_host(struct client *client, const struct host *host)
{
    const char *metric;

    if (client->follows_heartbeat)
        send_value(client, host, STREAM_HEARTBEAT, host->tmax, host->heard);
    for (size_t at = 0; (metric = roster_next(&client->followed, &at));) {
        const struct series *series = host_find_series(host, metric);

        if (series)
            send_value(client, host, metric, series->number, series->updated);
    }
}

static void catch_up(void *context)
{
    struct client *client = context;
    const struct model *model = client->feed->grid->model;
    const struct cluster *cluster = model_find_cluster(model, client->cluster.name);
    double now = clock_monotonic();

    while (client->is_catching_up && link_backlog(client->link) < SLICE_BYTES) {
        const struct host *host = cluster ? cluster_step_host(cluster, &client->host) : NULL;

        if (!host) {
            *client->host.name = '\0';
            client->is_catching_up =
                (cluster = model_step_cluster(model, &client->cluster)) != NULL;
        } else if (host_is_up(host, now)) {
            send_host(client, host);
        }
    }
}

static void follow(struct client *client, struct unpack *body)
{
    stop_following(client);
    pack_reset(&client->names);
    pack_raw(&client->names, body->next, body->left);

    struct unpack names = unpack_from(client->names.data, client->names.size);
    uint32_t count = unpack_u32(&names);
    names.failed |= count > MOST_FOLLOWED;
    for (uint32_t i = 0; i < count && !names.failed; i++) {
        const char *name = unpack_string(&names);
        bool found;
        size_t position = roster_position(&client->followed, name, &found);

        client->follows_heartbeat |= strcmp(name, STREAM_HEARTBEAT) == 0;
        names.failed |=
            !found && roster_insert(&client->followed, position, name, (void *)name) < 0;
    }
    body->failed = names.failed;
    client->is_catching_up = !names.failed;
    *client->cluster.name = '\0';
    catch_up(client);
}

static void take_datagram(struct feed *feed, struct unpack *body)
{
    const char *sender = unpack_string(body);
    size_t size;
    const uint8_t *bytes = unpack_bytes(body, &size);
    struct address address;

    if (!body->failed && feed->channel && address_parse(sender, 0, &address, NULL) == 0)
        channel_take(feed->channel, &address, bytes, size);
}

static void answer_flush(struct client *client, const char *failure)
{
    pack_string(link_begin(client->link, STREAM_FLUSHED), failure);
    link_end(client->link);
}

static void on_flushed(void *context, const char *failure)
{
    struct flush_request *request = context;

    if (request->client) {
        request->client->flush = NULL;
        answer_flush(request->client, failure);
    }
    free(request);
}

static void flush(struct client *client)
{
    struct store *store = client->feed->grid->store;

    if (!store || client->flush) {
        answer_flush(client, store ? "a flush is under way" : "write_rrds is off");
        return;
    }

    struct flush_request *request = malloc(sizeof *request);
    if (request && store_flush(store, on_flushed, request) == 0) {
        request->client = client;
        client->flush = request;
    } else {
        free(request);
        answer_flush(client, "out of memory");
    }
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct client *client = context;

    if (type == STREAM_FOLLOW)
        follow(client, body);
    else if (type == STREAM_DATAGRAM)
        take_datagram(client->feed, body);
    else if (type == STREAM_FLUSH)
        flush(client);
}

static void on_closed(void *context, const char *why UNUSED)
{
    drop_client(context);
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    static const struct link_handlers handlers = {on_frame, on_closed, catch_up};
    struct feed *feed = context;
    struct client *client = feed->client_count < MOST_CLIENTS ? calloc(1, sizeof *client) : NULL;

    if (!client) {
        file_close(socket);
        return;
    }
    client->feed = feed;
    DL_APPEND(feed->clients, client);
    feed->client_count++;
    if (!(client->link = link_from_socket(feed->grid->base, socket, &handlers, client)))
        drop_client(client);
}

static int open_socket(struct feed *feed, struct error *error)
{
    int listener = socket_listen_local(feed->path, 0660, error);

    if (listener < 0)
        return -1;
    feed->acceptor = acceptor_create(feed->grid->base, listener, on_accepted, feed);
    return feed->acceptor ? 0 : error_no_memory(error);
}

static void on_retry(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct feed *feed = context;
    struct error error;

    if (open_socket(feed, &error) == 0) {
        problem_clear(feed->problems, &feed->problem, "%s is open now", feed->path);
    } else {
        problem_raise(feed->problems, &feed->problem, "%s; trying again", error.text);
        loop_after(feed->retry, RETRY_SECONDS);
    }
}

struct feed *feed_create(struct grid *grid, const char *path, struct channel *channel,
                         struct problems *problems, struct error *error)
{
    struct feed *feed = calloc(1, sizeof *feed + strlen(path) + 1);

    if (!feed || !(feed->retry = evtimer_new(grid->base, on_retry, feed))) {
        free(feed);
        error_no_memory(error);
        return NULL;
    }
    feed->grid = grid;
    feed->channel = channel;
    feed->problems = problems;
    memcpy(feed->path, path, strlen(path) + 1);
    if (open_socket(feed, error) == 0)
        return feed;
    if (errno == EROFS || errno == ENOSPC || errno == EDQUOT || errno == ENOENT) {
        loop_after(feed->retry, 0);
        return feed;
    }
    feed_destroy(feed);
    return NULL;
}

void feed_destroy(struct feed *feed)
{
    struct client *client, *next;

    if (!feed)
        return;
    DL_FOREACH_SAFE (feed->clients, client, next)
        drop_client(client);
    if (feed->acceptor)
        unlink(feed->path);
    acceptor_destroy(feed->acceptor);
    loop_free_event(feed->retry);
    problem_forget(feed->problems, &feed->problem);
    free(feed);
}

static void announce(struct feed *feed, const struct series *series, double value, double when)
{
    for (struct client *client = feed ? feed->clients : NULL; client; client = client->next)
        if (roster_find(&client->followed, series->metadata->name))
            send_news(client, series->host, series->metadata->name, value, when);
}

void feed_series_set(struct feed *feed, const struct series *series)
{
    announce(feed, series, series->number, series->updated);
}

void feed_series_released(struct feed *feed, const struct series *series)
{
    announce(feed, series, NAN, clock_monotonic());
}

void feed_host_heard(struct feed *feed, const struct host *host)
{
    struct presence *presence = host->data;

    if (!feed || !presence || host->heard < presence->streamed + HEARTBEAT_PAUSE_SECONDS)
        return;
    presence->streamed = host->heard;
    for (struct client *client = feed->clients; client; client = client->next)
        if (client->follows_heartbeat)
            send_news(client, host, STREAM_HEARTBEAT, host->tmax, host->heard);
}
