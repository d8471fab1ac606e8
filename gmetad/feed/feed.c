#include "feed/feed.h"

#include <errno.h>
#include <stdio.h>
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
#include "feed/drains.h"
#include "feed/follower.h"
#include "ganglia/intake/intake.h"
#include "ganglia/stream/stream.h"
#include "grid/namesakes.h"

#define HEARTBEAT_PAUSE_SECONDS 0.5
#define GATHER_SECONDS 0.1

enum { MOST_CLIENTS = 64, RETRY_SECONDS = 2 };

/* The store's answer may outlive the client. */
struct flush_request {
    struct client *client;
};

struct client {
    struct feed *feed;
    struct link *link;
    struct flush_request *flush;
    struct follower follower;
    char usual_cluster[MODEL_NAME_SIZE]; /* a copy, since a reload may replace the channel */
    bool takes_drains;
    struct member *polled; /* its cluster, if that has no channel and has been sent datagrams */
    struct intake *intake; /* into that */
    struct client *prev, *next;
};

struct feed {
    struct grid *grid;
    struct feed_settings settings;
    struct problem problem;
    struct event *retry;

    /* Values computed from many series or alerts are sent once for a batch of changes. */
    struct event *gather;
    struct pack selected; /* a string list: the cluster and the name of each host */
    bool drains_changed;

    struct acceptor *acceptor;
    struct client *clients;
    size_t client_count;
    char path[];
};

static void close_intake(struct client *client)
{
    if (client->polled)
        client->polled->holders--;
    intake_destroy(client->intake);
    client->polled = NULL;
    client->intake = NULL;
}

static void drop_client(struct client *client)
{
    if (client->flush)
        client->flush->client = NULL;
    DL_DELETE(client->feed->clients, client);
    client->feed->client_count--;
    link_destroy(client->link);
    follower_stop(&client->follower);
    close_intake(client);
    free(client);
}

static struct channel *const *channels_of(const struct feed *feed)
{
    return feed->settings.channels(feed->settings.context);
}

static struct channel *find_channel(const struct feed *feed, const char *cluster)
{
    for (struct channel *const *channel = channels_of(feed); *channel; channel++)
        if (strcmp(channel_cluster(*channel), cluster) == 0)
            return *channel;
    return NULL;
}

/* NULL unless the grid has a cluster of that name. */
static struct intake *intake_into(struct client *client, const char *cluster)
{
    struct grid *grid = client->feed->grid;
    struct member *member = grid_find_member(grid, cluster);

    if (member == client->polled)
        return client->intake;
    close_intake(client);
    if (member && member->cluster &&
        (client->intake = intake_create(grid->base, member->cluster, NULL))) {
        client->polled = member;
        member->holders++;
    }
    return client->intake;
}

static void take_datagram(struct client *client, struct unpack *body)
{
    const char *cluster = client->follower.cluster ? client->follower.cluster : "";
    const char *sender = unpack_string(body);
    size_t size;
    const uint8_t *bytes = unpack_bytes(body, &size);
    struct address address;

    if (body->failed || address_parse(sender, 0, &address, NULL) < 0)
        return;

    struct channel *channel = find_channel(client->feed, cluster);
    struct intake *intake = channel ? NULL : intake_into(client, cluster);
    if (intake)
        intake_take(intake, &address, bytes, size, clock_monotonic());
    else if (channel || (channel = channels_of(client->feed)[0]))
        channel_take(channel, &address, bytes, size);
}

static void answer(struct client *client, const char *failure)
{
    pack_string(link_begin(client->link, STREAM_DONE), failure);
    link_end(client->link);
}

static void on_flushed(void *context, const char *failure)
{
    struct flush_request *request = context;

    if (request->client) {
        request->client->flush = NULL;
        answer(request->client, failure);
    }
    free(request);
}

static void flush(struct client *client)
{
    struct store *store = client->feed->grid->store;

    if (!store || client->flush) {
        answer(client, store ? "a flush is under way" : "write_rrds is off");
        return;
    }

    struct flush_request *request = malloc(sizeof *request);
    if (request && store_flush(store, on_flushed, request) == 0) {
        request->client = client;
        client->flush = request;
    } else {
        free(request);
        answer(client, "out of memory");
    }
}

static void forget(struct client *client, struct unpack *body)
{
    const struct feed_settings *settings = &client->feed->settings;
    const char *name = unpack_string(body), *cluster = unpack_string(body);
    struct error error;

    answer(client,
           settings->forget(settings->context, name, cluster, &error) < 0 ? error.text : "");
}

static void take_request(struct client *client, struct unpack *body)
{
    const struct feed_settings *settings = &client->feed->settings;
    struct error error = {"out of memory"};
    json_t *request = json_loads(unpack_string(body), 0, NULL);
    json_t *result = settings->answer(settings->context, request, &error);
    char *text = json_dumps(result, JSON_COMPACT | JSON_REAL_PRECISION(15));
    struct pack *out = link_begin(client->link, STREAM_DONE);

    pack_string(out, text ? "" : error.text);
    pack_string(out, text);
    link_end(client->link);
    free(text);
    json_decref(result);
    json_decref(request);
}

static const char *cluster_of(const struct client *client)
{
    const struct follower *follower = &client->follower;

    return follower->cluster && *follower->cluster ? follower->cluster : follower->usual_cluster;
}

static void send_drains(struct client *client)
{
    drains_pack(link_begin(client->link, STREAM_DRAIN), client->feed->grid, cluster_of(client),
                &client->feed->settings);
    link_end(client->link);
}

static void take_drained(struct client *client, struct unpack *body)
{
    const struct feed_settings *settings = &client->feed->settings;
    struct string_list nodes = string_list_unpack(body);

    if (body->failed)
        return;
    settings->drained(settings->context, cluster_of(client), nodes);
    if (!client->takes_drains)
        send_drains(client);
    client->takes_drains = true;
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct client *client = context;

    if (type == STREAM_FOLLOW)
        follower_start(&client->follower, body);
    else if (type == STREAM_DATAGRAM)
        take_datagram(client, body);
    else if (type == STREAM_FLUSH)
        flush(client);
    else if (type == STREAM_FORGET)
        forget(client, body);
    else if (type == STREAM_ASK)
        take_request(client, body);
    else if (type == STREAM_DRAINED)
        take_drained(client, body);
}

static void on_closed(void *context, const char *why UNUSED)
{
    drop_client(context);
}

static void on_drained(void *context)
{
    follower_catch_up(&((struct client *)context)->follower);
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    static const struct link_handlers handlers = {on_frame, on_closed, on_drained};
    struct feed *feed = context;
    struct client *client = feed->client_count < MOST_CLIENTS ? calloc(1, sizeof *client) : NULL;

    if (!client) {
        file_close(socket);
        return;
    }
    client->feed = feed;
    DL_APPEND(feed->clients, client);
    feed->client_count++;
    client->link = link_from_socket(feed->grid->base, socket, &handlers, client);
    if (channels_of(feed)[0])
        snprintf(client->usual_cluster, sizeof client->usual_cluster, "%s",
                 channel_cluster(channels_of(feed)[0]));
    client->follower = (struct follower){
        .link = client->link, .model = feed->grid->model, .usual_cluster = client->usual_cluster};
    if (!client->link)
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
        problem_clear(feed->settings.problems, &feed->problem, "%s is open now", feed->path);
    } else {
        problem_raise(feed->settings.problems, &feed->problem, "%s; trying again", error.text);
        loop_after(feed->retry, RETRY_SECONDS);
    }
}

static void on_gathered(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct feed *feed = context;

    STRING_LIST_EACH_PAIR (cluster_name, name, string_list_of(&feed->selected)) {
        const struct cluster *cluster = model_find_cluster(feed->grid->model, cluster_name);
        const struct host *host = cluster ? cluster_find_host(cluster, name) : NULL;

        if (!host || !host->data)
            continue;
        ((struct presence *)host->data)->is_selected = false;
        for (struct client *client = feed->clients; client; client = client->next)
            follower_tell_selections(&client->follower, host);
    }
    pack_reset(&feed->selected);
    for (struct client *client = feed->clients; client; client = client->next)
        if (feed->drains_changed && client->takes_drains)
            send_drains(client);
    feed->drains_changed = false;
}

struct feed *feed_create(struct grid *grid, const struct feed_settings *settings,
                         struct error *error)
{
    size_t path_size = strlen(settings->path) + 1;
    struct feed *feed = calloc(1, sizeof *feed + path_size);

    if (!feed) {
        error_no_memory(error);
        return NULL;
    }
    feed->grid = grid;
    feed->settings = *settings;
    memcpy(feed->path, settings->path, path_size);
    if (!(feed->retry = evtimer_new(grid->base, on_retry, feed)) ||
        !(feed->gather = evtimer_new(grid->base, on_gathered, feed))) {
        feed_destroy(feed);
        error_no_memory(error);
        return NULL;
    }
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
    loop_free_event(feed->gather);
    pack_release(&feed->selected);
    problem_forget(feed->settings.problems, &feed->problem);
    free(feed);
}

static struct client *first_client(const struct feed *feed)
{
    return feed ? feed->clients : NULL;
}

static void gather(struct feed *feed)
{
    if (!evtimer_pending(feed->gather, NULL))
        loop_after(feed->gather, GATHER_SECONDS);
}

static void tell_series(struct feed *feed, const struct series *series, bool is_gone)
{
    struct presence *presence = series->host->data;

    for (struct client *client = first_client(feed); client; client = client->next) {
        follower_tell_series(&client->follower, series, is_gone);
        if (!presence || presence->is_selected || !follower_selects(&client->follower, series))
            continue;
        string_list_add_all(&feed->selected, series->host->cluster->name, series->host->name, NULL);
        presence->is_selected = true;
        gather(feed);
    }
}

void feed_series_changed(struct feed *feed, const struct series *series)
{
    tell_series(feed, series, false);
}

void feed_series_released(struct feed *feed, const struct series *series)
{
    tell_series(feed, series, true);
}

void feed_alerts_changed(struct feed *feed)
{
    if (!feed)
        return;
    feed->drains_changed = true;
    gather(feed);
}

void feed_host_heard(struct feed *feed, const struct host *host)
{
    struct presence *presence = host->data;

    if (!presence || host->heard < presence->streamed + HEARTBEAT_PAUSE_SECONDS)
        return;
    presence->streamed = host->heard;
    for (struct client *client = first_client(feed); client; client = client->next)
        follower_tell_heartbeat(&client->follower, host);
}

void feed_host_turned(struct feed *feed, const struct host *host, bool up)
{
    if (!up && !host_has_namesakes(host))
        return;
    for (struct client *client = first_client(feed); client; client = client->next)
        follower_tell_host(&client->follower, host, host_has_namesakes(host));
}

void feed_host_released(struct feed *feed, const struct host *host)
{
    const struct presence *presence = host->data;

    if (!host_has_namesakes(host))
        return;
    for (struct client *client = first_client(feed); client; client = client->next)
        follower_tell_host(&client->follower, presence->namesake, true);
}
