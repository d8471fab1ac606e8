#include "listen/clients.h"

#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "ganglia/dump/dump.h"
#include "ganglia/dump/markup.h"

struct client {
    struct clients *clients;
    struct address peer;
    struct dump *dump;
    bool begun;
    struct cursor cursor;
    struct client *prev, *next;
};

struct clients {
    struct event_base *base;
    const struct config *config;
    const struct cluster *cluster;
    struct client *list; /* the oldest first */
    size_t count;
    uint64_t dropped;
    struct complaint dropping;
};

static bool fill(void *context, struct pack *out)
{
    struct client *client = context;
    const struct clients *clients = client->clients;
    struct markup_style style = {.dialect = MARKUP_GMOND,
                                 .without_extras = !clients->config->allow_extra_data,
                                 .tags = clients->config->tags,
                                 .now = clock_monotonic(),
                                 .wall = clock_wall()};

    if (!client->begun) {
        client->begun = true;
        markup_open_document(out, &style);
        markup_open_cluster(out, clients->cluster, (int64_t)style.wall);
    }
    if (!markup_hosts(out, DUMP_SLICE_BYTES, clients->cluster, &client->cursor, &style))
        return false;
    markup_raw(out, "</CLUSTER>\n</GANGLIA_XML>\n");
    return true;
}

static void release(struct clients *clients, struct client *client)
{
    DL_DELETE(clients->list, client);
    clients->count--;
    dump_destroy(client->dump);
    free(client);
}

static void note_drop(const struct client *client, const char *cause)
{
    char text[ADDRESS_TEXT_SIZE];

    client->clients->dropped++;
    log_complain(&client->clients->dropping, "cut off the client %s: %s",
                 address_text(&client->peer, text), cause);
}

static void on_ended(void *context, int failure)
{
    struct client *client = context;

    if (failure == ETIMEDOUT)
        note_drop(client, "it did not read its XML in time");
    release(client->clients, client);
}

void clients_serve(struct clients *clients, int socket, const struct address *peer,
                   const struct listen_channel *channel)
{
    struct client *client = calloc(1, sizeof *client);
    struct dump_settings settings = {.stall_seconds = channel->stall_seconds,
                                     .total_seconds = clients->config->client_deadline,
                                     .gzip = channel->gzip,
                                     .fill = fill,
                                     .ended = on_ended,
                                     .context = client};

    if (!client) {
        file_close(socket);
        return;
    }
    if (clients->count == clients->config->most_clients) {
        note_drop(clients->list, "it is the oldest, and max_clients is reached");
        release(clients, clients->list);
    }
    client->clients = clients;
    client->peer = *peer;
    DL_APPEND(clients->list, client);
    clients->count++;
    client->dump = dump_create(clients->base, socket, &settings);
    if (!client->dump)
        release(clients, client);
}

uint64_t clients_dropped(const struct clients *clients)
{
    return clients->dropped;
}

struct clients *clients_create(struct event_base *base, const struct config *config,
                               const struct cluster *cluster)
{
    struct clients *clients = malloc(sizeof *clients);

    if (clients)
        *clients = (struct clients){.base = base, .config = config, .cluster = cluster};
    return clients;
}

void clients_destroy(struct clients *clients)
{
    while (clients && clients->list)
        release(clients, clients->list);
    free(clients);
}
