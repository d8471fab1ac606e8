#include "listen/listeners.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "base/offload.h"
#include "ganglia/datagram/datagram.h"
#include "ganglia/udp/udp.h"
#include "listen/clients.h"
#include "send/route.h"

static const double FIRST_RETRY_SECONDS = 0.5;
static const double LONGEST_RETRY_SECONDS = 15;

struct listener {
    struct listeners *all;
    const struct listen_channel *settings;
    struct receiver *receiver;
    struct acceptor *acceptor;
    struct event *retry;
    double retry_seconds;
    struct complaint closed;

    /* The outcome of open_socket. */
    struct udp_listening listening;
    int socket;
    struct error error;
};

struct listeners {
    struct event_base *base;
    const struct config *config;
    struct intake *intake;
    struct clients *clients;
    struct offload *lookups;
    uint64_t denied;
    size_t count;
    struct listener each[];
};

static int find_addresses(const struct listen_channel *channel, struct udp_listening *addresses,
                          struct error *error)
{
    int family = channel->family;

    if (channel->group) {
        if (route_resolve(channel->group, channel->port, family, &addresses->group, error) < 0)
            return -1;
        family = addresses->group.any.sa_family;
    }

    const char *wildcard = family == AF_INET6 ? "::" : "0.0.0.0";
    return route_resolve(channel->bind ? channel->bind : wildcard, channel->port, family,
                         &addresses->bound, error);
}

/* Ports are shared and families kept apart, since a file may give one port to several channels. */
static void open_socket(void *context)
{
    struct listener *listener = context;
    const struct listen_channel *channel = listener->settings;
    struct udp_listening *listening = &listener->listening;

    *listening = (struct udp_listening){.interface = channel->interface,
                                        .buffer_bytes = channel->buffer_bytes,
                                        .shared = true,
                                        .v6_only = true};
    if (find_addresses(channel, listening, &listener->error) < 0)
        listener->socket = -1;
    else if (channel->is_tcp)
        listener->socket = socket_listen(&listening->bound, true, &listener->error);
    else
        listener->socket = udp_listen(listening, &listener->error);
}

static void on_datagram(void *context, const struct address *sender, const void *bytes, size_t size,
                        double now)
{
    struct listener *listener = context;

    if (acl_allows(&listener->settings->acl, sender))
        intake_take(listener->all->intake, sender, bytes, size, now);
    else
        listener->all->denied++;
}

static void on_client(void *context, int socket, const struct address *peer)
{
    struct listener *listener = context;

    if (acl_allows(&listener->settings->acl, peer))
        clients_serve(listener->all->clients, socket, peer, listener->settings);
    else
        file_close(socket);
}

static int watch_socket(struct listener *listener)
{
    struct listeners *all = listener->all;
    size_t most_bytes = listener->settings->port == all->config->sflow_port
                            ? DATAGRAM_MOST_BYTES
                            : fmax(all->config->longest_datagram, DATAGRAM_USUAL_BYTES);

    if (listener->settings->is_tcp) {
        listener->acceptor = acceptor_create(all->base, listener->socket, on_client, listener);
        return listener->acceptor ? 0 : error_no_memory(&listener->error);
    }

    struct receiver *receiver =
        receiver_create(all->base, listener->socket, most_bytes, on_datagram, listener);
    if (!receiver || receiver_keep_joined(receiver, &listener->listening) < 0) {
        receiver_destroy(receiver);
        return error_no_memory(&listener->error);
    }
    listener->receiver = receiver;
    return 0;
}

static void on_opened(void *context, bool ran)
{
    struct listener *listener = context;

    if (!ran)
        return;
    if (listener->socket >= 0 && watch_socket(listener) == 0) {
        log_recovered(&listener->closed, "listening on port %u now", listener->settings->port);
        return;
    }
    log_complain(&listener->closed, "%s; trying on", listener->error.text);
    listener->retry_seconds =
        fmin(fmax(2 * listener->retry_seconds, FIRST_RETRY_SECONDS), LONGEST_RETRY_SECONDS);
    loop_after(listener->retry, listener->retry_seconds);
}

static void on_retry(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct listener *listener = context;

    if (offload_submit(listener->all->lookups, open_socket, on_opened, listener) < 0)
        loop_after(listener->retry, LONGEST_RETRY_SECONDS);
}

static int add_listener(struct listeners *all, const struct listen_channel *channel,
                        struct error *error)
{
    struct listener *listener = &all->each[all->count++];

    listener->all = all;
    listener->settings = channel;
    listener->retry = evtimer_new(all->base, on_retry, listener);
    if (!listener->retry)
        return error_no_memory(error);
    open_socket(listener);

    /* Trying again will not help if the port is taken or forbidden. */
    bool hopeless = errno == EADDRINUSE || errno == EACCES || (!channel->is_tcp && !channel->retry);
    if (listener->socket < 0 && hopeless)
        return error_set(error, errno, "%s", listener->error.text);
    on_opened(listener, true);
    return 0;
}

struct listeners *listeners_create(struct event_base *base, const struct config *config,
                                   struct cluster *cluster, const struct intake_observer *observer,
                                   struct error *error)
{
    size_t count = config->deaf ? 0 : config->listeners.count;
    struct listeners *all = calloc(1, sizeof *all + count * sizeof(struct listener));
    int status = 0;

    if (!all) {
        error_no_memory(error);
        return NULL;
    }
    if (count == 0)
        return all;
    all->base = base;
    all->config = config;
    all->intake = intake_create(base, cluster, observer);
    all->clients = clients_create(base, config, cluster);
    all->lookups = offload_create(base, 1);
    if (!all->intake || !all->clients || !all->lookups)
        status = error_no_memory(error);
    else
        intake_configure_sflow(all->intake, &config->sflow);
    for (size_t i = 0; i < count && status == 0; i++)
        status = add_listener(all, &config->listeners.items[i], error);
    if (status == 0)
        return all;
    listeners_destroy(all);
    return NULL;
}

void listeners_destroy(struct listeners *listeners)
{
    if (!listeners)
        return;
    offload_destroy(listeners->lookups);
    for (size_t i = 0; i < listeners->count; i++) {
        receiver_destroy(listeners->each[i].receiver);
        acceptor_destroy(listeners->each[i].acceptor);
        loop_free_event(listeners->each[i].retry);
    }
    clients_destroy(listeners->clients);
    intake_destroy(listeners->intake);
    free(listeners);
}

struct listener_counts listeners_counts(const struct listeners *listeners)
{
    struct listener_counts counts = {.denied = listeners->denied};

    if (listeners->count == 0)
        return counts;
    counts.intake = intake_counts(listeners->intake);
    counts.clients_dropped = clients_dropped(listeners->clients);
    for (size_t i = 0; i < listeners->count; i++) {
        if (!listeners->each[i].receiver)
            continue;

        struct receiver_counts own = receiver_counts(listeners->each[i].receiver);
        counts.arrivals.received += own.received;
        counts.arrivals.oversized += own.oversized;
        counts.arrivals.overrun += own.overrun;
    }
    return counts;
}
