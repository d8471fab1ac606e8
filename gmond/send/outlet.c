#include "send/outlet.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/offload.h"
#include "send/batch.h"

enum { MOST_QUEUED_BYTES = 16 << 20, KEPT_BYTES = 64 << 10, LOOKUP_THREADS = 4 };

static const double BETWEEN_BATCHES_SECONDS = 0.005;
static const double FIRST_RETRY_SECONDS = 0.5;
static const double LONGEST_RETRY_SECONDS = 15;
static const double LOOK_UP_EVERY_SECONDS = 60;

struct channel {
    struct outlet *outlet;
    const struct send_channel *settings;
    struct route route;
    struct event *reopen;
    double retry_seconds;
    struct complaint broken;
    bool opening;
};

/* It has its own copy of the settings, since a look-up that hangs is not waited for at a reload. */
struct opening {
    struct channel *channel;
    struct send_channel settings;
    struct route route;
    struct error error;
    char texts[];
};

struct outlet {
    outlet_restored *restored;
    void *context;
    struct offload *lookups;
    struct event *flush;
    struct pack queue;
    size_t flushed; /* bytes of the queue */
    uint64_t failures;
    struct complaint full;
    size_t count;
    struct channel channels[];
};

static void retry(struct channel *channel, const char *cause)
{
    log_complain(&channel->broken, "cannot send to %s port %u: %s; trying on",
                 channel->settings->host, channel->settings->port, cause);
    channel->retry_seconds =
        fmin(fmax(2 * channel->retry_seconds, FIRST_RETRY_SECONDS), LONGEST_RETRY_SECONDS);
    loop_after(channel->reopen, channel->retry_seconds);
}

static struct opening *opening_create(struct channel *channel)
{
    struct send_channel settings = *channel->settings;
    const char **texts[] = {&settings.host, &settings.interface, &settings.bind};
    size_t count = sizeof texts / sizeof *texts, size = sizeof(struct opening);

    for (size_t i = 0; i < count; i++)
        size += *texts[i] ? strlen(*texts[i]) + 1 : 0;

    struct opening *opening = malloc(size);
    if (!opening)
        return NULL;

    char *room = opening->texts;
    for (size_t i = 0; i < count; i++) {
        const char *original = *texts[i];

        if (original) {
            *texts[i] = room;
            room = stpcpy(room, original) + 1;
        }
    }
    opening->channel = channel;
    opening->settings = settings;
    opening->route.socket = -1;
    return opening;
}

static void open_route(void *context)
{
    struct opening *opening = context;

    route_open(&opening->settings, &opening->route, &opening->error);
}

static void adopt(struct channel *channel, const struct route *new)
{
    struct route old = channel->route;

    file_close(old.socket);
    channel->route = *new;
    if (route_needs_lookup(channel->settings))
        loop_after(channel->reopen, LOOK_UP_EVERY_SECONDS);
    if (channel->outlet->restored &&
        (old.socket < 0 ||
         memcmp(&old.destination.any, &new->destination.any, address_size(&old.destination)) != 0))
        channel->outlet->restored(channel->outlet->context);
}

/* While the resolver is away, the last address that it gave stays in use. */
static void on_opened(void *context, bool ran)
{
    struct opening *opening = context;

    if (ran) {
        opening->channel->opening = false;
        if (opening->route.socket < 0)
            retry(opening->channel, opening->error.text);
        else
            adopt(opening->channel, &opening->route);
    } else {
        file_close(opening->route.socket);
    }
    free(opening);
}

static void on_reopen(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct channel *channel = context;

    if (channel->opening)
        return;

    struct opening *opening = opening_create(channel);
    if (opening && !route_needs_lookup(channel->settings)) {
        open_route(opening);
        on_opened(opening, true);
        return;
    }
    channel->opening =
        opening && offload_submit(channel->outlet->lookups, open_route, on_opened, opening) == 0;
    if (!channel->opening) {
        retry(channel, strerror(errno));
        free(opening);
    }
}

/* Returns how many left. */
static unsigned send_batch(struct channel *channel, struct batch *batch)
{
    struct route *route = &channel->route;

    if (route->socket < 0)
        return 0;

    unsigned sent = batch_send(batch, route);
    if (sent > 0) {
        channel->retry_seconds = 0;
        log_recovered(&channel->broken, "sending to %s port %u again", channel->settings->host,
                      channel->settings->port);
    } else if (errno != EAGAIN && errno != ENOBUFS) {
        retry(channel, strerror(errno));
        file_close(route->socket);
        route->socket = -1;
    }
    return sent;
}

static void on_flush(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct outlet *outlet = context;
    struct pack *queue = &outlet->queue;
    struct unpack rest = unpack_from(queue->data + outlet->flushed, queue->size - outlet->flushed);
    struct batch batch;

    batch_take(&batch, &rest);
    for (size_t i = 0; i < outlet->count && !queue->failed; i++)
        outlet->failures += batch.count - send_batch(&outlet->channels[i], &batch);

    outlet->flushed = queue->size - rest.left;
    if (rest.left > 0 && !queue->failed) {
        loop_after(outlet->flush, BETWEEN_BATCHES_SECONDS);
        return;
    }
    outlet->flushed = 0;
    pack_reset(queue);
    if (queue->capacity > KEPT_BYTES)
        pack_release(queue);
}

void outlet_send(struct outlet *outlet, const struct pack *datagram, bool is_movable)
{
    if (outlet->queue.size > MOST_QUEUED_BYTES) {
        outlet->failures += outlet->count;
        log_complain(&outlet->full, "dropped a datagram: over %d MiB are waiting to be sent",
                     MOST_QUEUED_BYTES >> 20);
        return;
    }
    if (outlet->queue.size == 0)
        event_active(outlet->flush, EV_TIMEOUT, 0);
    batch_enqueue(&outlet->queue, datagram, is_movable);
}

uint64_t outlet_failures(const struct outlet *outlet)
{
    return outlet->failures;
}

static int add_channel(struct outlet *outlet, struct event_base *base,
                       const struct send_channel *settings)
{
    struct channel *channel = &outlet->channels[outlet->count++];

    channel->outlet = outlet;
    channel->settings = settings;
    channel->route.socket = -1;
    channel->reopen = evtimer_new(base, on_reopen, channel);
    if (!channel->reopen)
        return -1;

    /* Threads are started from the loop, so that root has been given up first. */
    if (route_needs_lookup(settings))
        loop_after(channel->reopen, 0);
    else
        on_reopen(-1, 0, channel);
    return 0;
}

struct outlet *outlet_create(struct event_base *base, const struct config *config,
                             outlet_restored *restored, void *context)
{
    size_t count = config->senders.count;
    struct outlet *outlet = calloc(1, sizeof *outlet + count * sizeof(struct channel));

    if (!outlet)
        return NULL;
    outlet->lookups = offload_create(base, LOOKUP_THREADS);
    outlet->flush = evtimer_new(base, on_flush, outlet);

    bool whole = outlet->lookups && outlet->flush;
    for (size_t i = 0; i < count && whole; i++)
        whole = add_channel(outlet, base, &config->senders.items[i]) == 0;
    if (!whole) {
        outlet_destroy(outlet);
        return NULL;
    }
    outlet->restored = restored;
    outlet->context = context;
    return outlet;
}

void outlet_destroy(struct outlet *outlet)
{
    if (!outlet)
        return;
    offload_abandon(outlet->lookups);
    for (size_t i = 0; i < outlet->count; i++) {
        file_close(outlet->channels[i].route.socket);
        loop_free_event(outlet->channels[i].reopen);
    }
    loop_free_event(outlet->flush);
    pack_release(&outlet->queue);
    free(outlet);
}
