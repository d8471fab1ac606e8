/* A TLS peer's last words and its hang-up must arrive, even if a write to it has failed first. */
#include "unit.h"

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/link.h"
#include "control/secure/handshake.h"
#include "keeper/pump.h"

static const char EMPTY_FRAME[] = {0, 0, 0, 0, 0, 1};

struct connection {
    struct event_base *base;
    SSL_CTX *tls;
    struct bufferevent *ours, *peer;
    SSL *bare; /* in place of `ours` */
};

static void on_secured(void *place, struct bufferevent *stream, const char *node UNUSED,
                       const struct error *error UNUSED)
{
    assert_non_null(stream);
    *(struct bufferevent **)place = stream;
}

static void on_secured_bare(void *place, SSL *connection)
{
    assert_non_null(connection);
    *(SSL **)place = connection;
}

/* Every write to the peer will fail, and there is nothing to read yet. */
static struct connection connect_to_deaf_peer(bool bare)
{
    struct connection made = {.base = event_base_new(), .tls = psk_context_create(NULL)};
    struct key key = {.node = "a"};
    int pair[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    if (bare)
        handshake_start_bare(made.base, pair[0], psk_dial(made.tls, &key), on_secured_bare,
                             &made.bare);
    else
        handshake_start(made.base, pair[0], psk_dial(made.tls, &key), on_secured, &made.ours);
    handshake_start(made.base, pair[1], psk_accept(made.tls, &key), on_secured, &made.peer);
    while ((!made.ours && !made.bare) || !made.peer)
        event_base_loop(made.base, EVLOOP_ONCE);
    assert_int_equal(shutdown(pair[1], SHUT_RD), 0);
    return made;
}

static void let_peer_speak_and_hang_up(const struct connection *connection)
{
    event_base_loop(connection->base, EVLOOP_NONBLOCK);
    bufferevent_write(connection->peer, EMPTY_FRAME, sizeof EMPTY_FRAME);
    event_base_loop(connection->base, EVLOOP_NONBLOCK);
    bufferevent_free(connection->peer);
    event_base_loop(connection->base, EVLOOP_NONBLOCK);
}

static void release(const struct connection *connection)
{
    event_base_free(connection->base);
    SSL_CTX_free(connection->tls);
}

struct heard {
    int frames, closings;
};

static void on_frame(void *heard, uint16_t type UNUSED, struct unpack *body UNUSED)
{
    ((struct heard *)heard)->frames++;
}

static void on_closed(void *heard, const char *why UNUSED)
{
    ((struct heard *)heard)->closings++;
}

TEST(a_link_hears_it)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};
    struct connection connection = connect_to_deaf_peer(false);
    struct heard heard = {0};
    struct link *link = link_create(connection.ours, &handlers, &heard);

    link_send(link, 1, NULL, 0);
    let_peer_speak_and_hang_up(&connection);
    assert_int_equal(heard.frames, 1);
    assert_int_equal(heard.closings, 1);
    link_destroy(link);
    release(&connection);
}

TEST(a_pump_passes_it_on)
{
    struct connection connection = connect_to_deaf_peer(true);
    char received[64];
    int pair[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);

    int plain = pair[1];
    struct pump *pump = pump_create(connection.base, connection.bare, pair[0]);
    assert_int_equal(write(plain, "x", 1), 1);
    let_peer_speak_and_hang_up(&connection);
    assert_int_equal(read(plain, received, sizeof received), sizeof EMPTY_FRAME);
    assert_int_equal(read(plain, received, sizeof received), 0);
    close(plain);
    pump_destroy(pump);
    release(&connection);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_link_hears_it),
        cmocka_unit_test(a_pump_passes_it_on),
    };

    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
