#include "input/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/loop.h"
#include "ganglia/intake/intake.h"
#include "ganglia/udp/receiver.h"
#include "ganglia/udp/udp.h"

/* The pause between batches. Waking up costs as much CPU as handling one host's datagrams. */
#define REST_SECONDS 0.04

/* A command that a thread is starting has copies of our sockets until it executes. So a port that
 * we have just closed may stay taken for a moment. */
#define RELEASE_SECONDS 0.1

/* At 65,536 hosts this holds half a second of datagrams. The kernel takes only what is in use. */
enum { BUFFER_BYTES = 32 << 20 };

enum { RETRY_SECONDS = 2, REQUEST_SLOTS = 1024, REQUEST_PAUSE_SECONDS = 5 };

struct channel {
    struct event_base *base;
    const struct channel_config *config;
    struct resolver *resolver;
    struct problems *problems;
    struct problem problem;
    struct problem undescribed;
    struct event *retry;
    struct lookup *lookup;
    struct intake *intake;
    struct receiver *receiver;

    struct address address;
    int asker; /* a socket for requests to the group, or -1 */
    /* When we may next ask for metadata, by a hash of the metric's name. Every sender answers a
     * request, so one request for a name is enough. */
    double may_ask_at[REQUEST_SLOTS];
};

static void ask_for_metadata(void *context, const struct datagram *request)
{
    struct channel *channel = context;
    size_t slot = hash_bytes(request->name, strlen(request->name)) % REQUEST_SLOTS;
    double now = clock_monotonic();
    struct pack bytes = {0};

    if (channel->asker < 0 || now < channel->may_ask_at[slot])
        return;
    channel->may_ask_at[slot] = now + REQUEST_PAUSE_SECONDS;
    datagram_encode(request, &bytes);
    if (!bytes.failed)
        sendto(channel->asker, bytes.data, bytes.size, 0, &channel->address.any,
               address_size(&channel->address));
    pack_release(&bytes);
}

static void on_metadata_overdue(void *context, const char *message)
{
    struct channel *channel = context;

    if (message)
        problem_raise(channel->problems, &channel->undescribed, "listen \"%s\": %s",
                      channel->config->cluster, message);
    else
        problem_clear(channel->problems, &channel->undescribed,
                      "listen \"%s\": no more values are dropped for lack of metadata",
                      channel->config->cluster);
}

static int open_socket(struct channel *channel, const struct address *address, struct error *error)
{
    const char *interface = channel->config->interface;
    const struct udp_listening listening = {
        .bound = *address, .interface = interface, .buffer_bytes = BUFFER_BYTES};
    int socket = udp_listen(&listening, error);

    if (socket < 0)
        return -1;
    channel->receiver =
        receiver_create(channel->base, socket, DATAGRAM_MOST_BYTES, intake_take, channel->intake);
    if (!channel->receiver || receiver_keep_joined(channel->receiver, &listening) < 0) {
        receiver_destroy(channel->receiver);
        channel->receiver = NULL;
        return error_no_memory(error);
    }
    receiver_set_rest(channel->receiver, REST_SECONDS);
    channel->address = *address;
    if (address_is_multicast(address))
        channel->asker = udp_open_sender(&(struct udp_sending){.family = address->any.sa_family,
                                                               .interface = interface,
                                                               .hops = 1},
                                         NULL);
    return 0;
}

static void try_later(struct channel *channel, const char *cause)
{
    problem_raise(channel->problems, &channel->problem, "listen \"%s\": %s; trying again",
                  channel->config->cluster, cause);
    loop_after(channel->retry, RETRY_SECONDS);
}

static void on_looked_up(void *context, const struct lookup_answer *answer)
{
    struct channel *channel = context;
    struct error error = answer->error;

    channel->lookup = NULL;
    if (answer->count == 0 || open_socket(channel, answer->addresses, &error) < 0)
        try_later(channel, error.text);
    else
        problem_clear(channel->problems, &channel->problem, "listen \"%s\" is open now",
                      channel->config->cluster);
}

static void on_retry(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct channel *channel = context;

    channel->lookup =
        lookup_start(channel->resolver, &channel->config->endpoint, on_looked_up, channel);
    if (!channel->lookup)
        try_later(channel, strerror(errno));
}

static int start(struct channel *channel, bool was_ours, struct error *error)
{
    const struct endpoint *endpoint = &channel->config->endpoint;
    struct address address;

    if (address_parse(endpoint->host, endpoint->port, &address, NULL) < 0) {
        loop_after(channel->retry, 0);
    } else if (open_socket(channel, &address, error) < 0) {
        if (errno == EADDRINUSE && was_ours)
            loop_after(channel->retry, RELEASE_SECONDS);
        else if (errno == EADDRINUSE || errno == EACCES)
            return -1;
        else
            try_later(channel, error->text);
    }
    return 0;
}

struct channel *channel_create(struct grid *grid, const struct channel_config *config,
                               bool was_ours, struct resolver *resolver, struct problems *problems,
                               struct error *error)
{
    struct channel *channel = calloc(1, sizeof *channel);
    struct member *member = grid_add_member(grid, config->cluster, false);
    const struct intake_observer observer = {.metadata_missing = ask_for_metadata,
                                             .metadata_overdue = on_metadata_overdue,
                                             .context = channel};

    if (!channel) {
        error_no_memory(error);
        return NULL;
    }
    channel->base = grid->base;
    channel->config = config;
    channel->resolver = resolver;
    channel->problems = problems;
    channel->asker = -1;
    /* Ganglia's gmond lists whoever asks as a host, so first let any polls bring the metadata. */
    for (size_t i = 0; grid->config->sources && i < REQUEST_SLOTS; i++)
        channel->may_ask_at[i] = clock_monotonic() + REQUEST_PAUSE_SECONDS;
    if (!member || member_listen(member, config->step) < 0 ||
        !(channel->retry = evtimer_new(grid->base, on_retry, channel)) ||
        !(channel->intake = intake_create(grid->base, member->cluster, &observer))) {
        error_system(error, "cannot add the cluster");
    } else {
        intake_configure_sflow(channel->intake, &grid->config->sflow);
        if (start(channel, was_ours, error) == 0)
            return channel;
    }
    error_prefix(error, "listen \"%s\": ", config->cluster);
    channel_destroy(channel);
    return NULL;
}

void channel_destroy(struct channel *channel)
{
    if (!channel)
        return;
    lookup_cancel(channel->lookup);
    receiver_destroy(channel->receiver);
    intake_destroy(channel->intake);
    loop_free_event(channel->retry);
    file_close(channel->asker);
    problem_forget(channel->problems, &channel->problem);
    problem_forget(channel->problems, &channel->undescribed);
    free(channel);
}

const char *channel_cluster(const struct channel *channel)
{
    return channel->config->cluster;
}

void channel_take(struct channel *channel, const struct address *sender, const void *bytes,
                  size_t size)
{
    intake_take(channel->intake, sender, bytes, size, clock_monotonic());
}

struct channel_counts channel_counts(const struct channel *channel)
{
    struct intake_counts taken = intake_counts(channel->intake);
    struct receiver_counts read =
        channel->receiver ? receiver_counts(channel->receiver) : (struct receiver_counts){0};

    return (struct channel_counts){
        .received =
            taken.metadata + taken.values + taken.requests + taken.malformed + read.oversized,
        .dropped = read.overrun + read.oversized + taken.malformed + taken.refused};
}
