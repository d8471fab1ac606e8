#include "ports/ports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "base/text.h"
#include "ganglia/dump/dump.h"
#include "ganglia/dump/markup.h"
#include "ports/reply.h"
#include "ports/trust.h"

enum { MOST_CLIENTS = 256, REQUEST_SECONDS = 10, STALL_SECONDS = 30, REPLY_SECONDS = 600 };

struct client {
    struct ports *ports;
    int socket; /* until the dump has it */
    struct event *readable;
    double deadline;
    char line[REQUEST_MOST_BYTES + 1];
    size_t length;
    struct request request;
    struct reply reply;
    struct dump *dump;
    struct client *prev, *next;
};

struct port {
    int listener; /* the acceptor's */
    struct acceptor *acceptor;
};

struct ports {
    struct grid *grid;
    struct trust *trust;
    struct port dumps, queries;
    ports_status *status;
    void *context;
    struct client *clients; /* the one that has been idle longest is first */
    size_t client_count;
    struct ports_counts counts;
    struct complaint strangers;
    struct complaint crowd;
};

static void drop_client(struct client *client)
{
    DL_DELETE(client->ports->clients, client);
    client->ports->client_count--;
    loop_free_event(client->readable);
    file_close(client->socket);
    dump_destroy(client->dump);
    free(client);
}

static void write_header(struct pack *out, const char *type)
{
    markup_raw(out, "HTTP/1.0 200 OK\r\nServer: gmetad/" VAGUS_VERSION "\r\nContent-Type: ");
    markup_raw(out, type);
    markup_raw(out, "\r\nAccess-Control-Allow-Origin: *\r\nConnection: close\r\n\r\n");
}

static void write_status(const struct client *client, struct pack *out)
{
    const char *callback = client->request.callback;
    char *status = client->ports->status(client->ports->context);

    out->failed |= !status;
    write_header(out, "application/json");
    markup_raw(out, callback ? callback : "");
    markup_raw(out, callback ? "(" : "");
    markup_raw(out, status ? status : "");
    markup_raw(out, callback ? ")\r\n" : "\r\n");
    free(status);
}

static bool fill(void *context, struct pack *out)
{
    struct client *client = context;

    DL_DELETE(client->ports->clients, client);
    DL_APPEND(client->ports->clients, client);
    if (client->request.wants_status) {
        write_status(client, out);
        return true;
    }
    if (client->request.is_http && !client->reply.has_begun)
        write_header(out, "application/xml");
    return reply_fill(&client->reply, out, DUMP_SLICE_BYTES);
}

static void on_reply_ended(void *context, int failure UNUSED)
{
    drop_client(context);
}

static void answer(struct client *client)
{
    const struct dump_settings settings = {.stall_seconds = STALL_SECONDS,
                                           .total_seconds = REPLY_SECONDS,
                                           .fill = fill,
                                           .ended = on_reply_ended,
                                           .context = client};
    struct grid *grid = client->ports->grid;

    client->reply = (struct reply){.grid = grid, .request = &client->request};
    client->dump = dump_create(grid->base, client->socket, &settings);
    client->socket = -1;
    if (!client->dump)
        drop_client(client);
}

static void await_request(struct client *client)
{
    loop_after(client->readable, client->deadline - clock_monotonic());
}

/* An HTTP client is answered only after its headers are read. Closing a socket with unread data
 * resets it, which could lose the reply. */
static bool has_request(const struct client *client)
{
    const char *end = strchr(client->line, '\n');
    bool has_headers = end && end[1] && starts_with(client->line, "GET ");

    return end && (!has_headers || client->length == REQUEST_MOST_BYTES || strstr(end, "\n\r\n") ||
                   strstr(end, "\n\n"));
}

static void on_readable(evutil_socket_t socket, short what, void *context)
{
    struct client *client = context;
    ssize_t size = read(socket, client->line + client->length, REQUEST_MOST_BYTES - client->length);
    bool is_over = size == 0 || (size < 0 && errno != EAGAIN) || what & EV_TIMEOUT;

    client->length += size > 0 ? (size_t)size : 0;
    if (!is_over && !has_request(client) && client->length < REQUEST_MOST_BYTES) {
        await_request(client);
    } else if ((size == 0 || strchr(client->line, '\n')) &&
               request_parse(client->line, &client->request) == 0) {
        client->ports->counts.queries++;
        answer(client);
    } else {
        drop_client(client);
    }
}

static struct client *admit(struct ports *ports, int socket, const struct address *peer)
{
    char text[ADDRESS_TEXT_SIZE];
    struct client *client = NULL;

    if (trust_admits(ports->trust, peer))
        client = calloc(1, sizeof *client);
    else
        log_complain(&ports->strangers, "refused %s, which is not among trusted_hosts",
                     address_host_text(peer, text));
    if (!client) {
        close(socket);
        return NULL;
    }
    if (ports->client_count == MOST_CLIENTS) {
        log_complain(&ports->crowd, "over %d XML clients at once; dropping the idlest",
                     MOST_CLIENTS);
        drop_client(ports->clients);
    }
    client->ports = ports;
    client->socket = socket;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a dropped client has left the list
    DL_APPEND(ports->clients, client);
    ports->client_count++;
    return client;
}

static void on_dump_client(void *context, int socket, const struct address *peer)
{
    struct client *client = admit(context, socket, peer);

    if (!client)
        return;
    client->ports->counts.dumps++;
    answer(client);
}

static void on_query_client(void *context, int socket, const struct address *peer)
{
    struct client *client = admit(context, socket, peer);

    if (!client)
        return;
    client->deadline = clock_monotonic() + REQUEST_SECONDS;
    client->readable = event_new(client->ports->grid->base, socket, EV_READ, on_readable, client);
    if (client->readable)
        await_request(client);
    else
        drop_client(client);
}

static int open_port(struct ports *ports, const char *directive, int port,
                     acceptor_callback *accepted, struct port *opened, struct error *error)
{
    const char *host = ports->grid->config->xml_listen;
    struct address address;

    if (port == CONFIG_PORT_OFF)
        return 0;
    if (address_resolve(host, (uint16_t)port, AF_UNSPEC, &address, 1, error) < 0 ||
        (opened->listener = socket_listen(&address, false, error)) < 0)
        return error_prefix(error, "%s: ", directive);
    opened->acceptor = acceptor_create(ports->grid->base, opened->listener, accepted, ports);
    return opened->acceptor ? 0 : error_no_memory(error);
}

/* A command that a thread is starting has a copy of the listener until it executes, so closing ours
 * would not free the port at once. */
static void close_port(struct port *port)
{
    if (port->acceptor)
        shutdown(port->listener, SHUT_RDWR);
    acceptor_destroy(port->acceptor);
}

struct ports *ports_create(struct grid *grid, struct resolver *resolver, ports_status *status,
                           void *context, struct error *error)
{
    const struct config *config = grid->config;
    struct ports *ports = malloc(sizeof *ports);

    if (ports)
        *ports = (struct ports){.grid = grid,
                                .trust = trust_create(grid->base, config, resolver),
                                .status = status,
                                .context = context};
    if (!ports || !ports->trust)
        error_no_memory(error);
    else if (open_port(ports, "xml_port", config->xml_port, on_dump_client, &ports->dumps, error) ==
                 0 &&
             open_port(ports, "interactive_port", config->interactive_port, on_query_client,
                       &ports->queries, error) == 0)
        return ports;
    ports_destroy(ports);
    return NULL;
}

void ports_destroy(struct ports *ports)
{
    struct client *client, *next;

    if (!ports)
        return;
    DL_FOREACH_SAFE (ports->clients, client, next)
        drop_client(client);
    close_port(&ports->dumps);
    close_port(&ports->queries);
    trust_destroy(ports->trust);
    free(ports);
}

struct ports_counts ports_counts(const struct ports *ports)
{
    return ports->counts;
}
