/* unwrap_tls KEY PORT SOCKET: accepts workers on a port of loopback as a head would, and relays
 * their frames to a local socket, so that a test can play the head. */
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/link.h"
#include "base/loop.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "control/secure/handshake.h"

struct relay {
    struct event_base *base;
    SSL_CTX *tls;
    struct key key;
    const char *path;
    struct link *worker, *test; /* of the latest connection */
};

static void to_test(void *relay, uint16_t type, struct unpack *body)
{
    link_send(((struct relay *)relay)->test, type, body->next, body->left);
}

static void to_worker(void *relay, uint16_t type, struct unpack *body)
{
    link_send(((struct relay *)relay)->worker, type, body->next, body->left);
}

static void hang_up(void *context, const char *why UNUSED)
{
    struct relay *relay = context;

    link_destroy(relay->worker);
    link_destroy(relay->test);
    relay->worker = relay->test = NULL;
}

static void on_secured(void *context, struct bufferevent *stream, const char *node UNUSED,
                       const struct error *error UNUSED)
{
    static const struct link_handlers of_worker = {to_test, hang_up, NULL};
    static const struct link_handlers of_test = {to_worker, hang_up, NULL};
    struct relay *relay = context;

    if (!stream)
        return;
    hang_up(relay, NULL);
    relay->worker = link_create(stream, &of_worker, relay);
    relay->test =
        link_from_socket(relay->base, socket_connect_local(relay->path, NULL), &of_test, relay);
    if (!relay->worker || !relay->test)
        hang_up(relay, NULL);
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    struct relay *relay = context;

    handshake_start(relay->base, socket, psk_accept(relay->tls, &relay->key), on_secured, relay);
}

int main(int argc, char **argv)
{
    struct relay relay = {0};
    struct error error = {"it takes KEY PORT SOCKET"};
    struct address address;
    struct acceptor *acceptor = NULL;
    int listener = -1, status = -1;

    if (argc == 4 && key_load_or_create(argv[1], &relay.key, &error) == 0 &&
        address_parse("127.0.0.1", (uint16_t)strtol(argv[2], NULL, 10), &address, &error) == 0 &&
        (relay.tls = psk_context_create(&error)) && (relay.base = loop_create(&error)))
        listener = socket_listen(&address, false, &error);
    if (listener >= 0) {
        relay.path = argv[3];
        acceptor = acceptor_create(relay.base, listener, on_accepted, &relay);
        status = loop_run(relay.base, &error);
    }
    if (status < 0)
        fprintf(stderr, "unwrap_tls: %s\n", error.text);
    hang_up(&relay, NULL);
    acceptor_destroy(acceptor);
    loop_destroy(relay.base);
    SSL_CTX_free(relay.tls);
    return status < 0;
}
