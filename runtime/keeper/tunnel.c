#include "keeper/tunnel.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/file.h"
#include "control/ranks/greeting.h"
#include "keeper/pump.h"

struct tunnel {
    struct event_base *base;
    int plain; /* until the pump has it */
    struct relay_call *call;
    struct pump *pump;
    struct tunnel *prev, *next;
};

static void destroy(struct rank_tunnels *tunnels, struct tunnel *tunnel)
{
    DL_DELETE(tunnels->all, tunnel);
    relay_hang_up(tunnel->call);
    pump_destroy(tunnel->pump);
    file_close(tunnel->plain);
    free(tunnel);
}

static void on_proven(void *context, SSL *connection)
{
    struct tunnel *tunnel = context;

    if (connection)
        tunnel->pump = pump_create(tunnel->base, connection, tunnel->plain);
    else
        file_close(tunnel->plain);
    tunnel->call = NULL;
    tunnel->plain = -1;
}

/* Takes over `plain`. Those that are over go now too. */
static void add(struct rank_tunnels *tunnels, int plain, uint32_t from, uint32_t to,
                uint32_t serial, bool first)
{
    char name[GREETING_NAME_SIZE];
    struct tunnel *tunnel, *following;

    DL_FOREACH_SAFE (tunnels->all, tunnel, following)
        if (!tunnel->call && (!tunnel->pump || pump_is_over(tunnel->pump)))
            destroy(tunnels, tunnel);
    if (!(tunnel = malloc(sizeof *tunnel))) {
        file_close(plain);
        return;
    }
    setsockopt(plain, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    snprintf(name, sizeof name, "tunnel-%u-%u-%u", from, to, serial);
    *tunnel = (struct tunnel){.base = tunnels->base, .plain = plain};
    DL_APPEND(tunnels->all, tunnel);
    tunnel->call = relay_call(tunnels->base, tunnels->credentials, name, first, on_proven, tunnel);
    if (!tunnel->call)
        destroy(tunnels, tunnel);
}

void tunnel_open(struct rank_tunnels *tunnels, struct session *session, struct unpack *request)
{
    uint32_t member = unpack_u32(request), serial = ++tunnels->last_serial;
    int plain = (int)unpack_u32(request);

    if (!session) {
        file_close(plain);
        return;
    }

    struct pack *note = session_begin_note(session, member, NOTE_TUNNEL);
    pack_u32(note, serial);
    pack_raw(note, request->next, request->left);
    session_end(session);
    add(tunnels, plain, tunnels->credentials->member, member, serial, true);
}

static int connect_here(const struct entry *entry, uint16_t port, const char *source)
{
    struct address from, to;

    if (address_parse(source, 0, &from, NULL) < 0 || !address_is_loopback(&from) ||
        address_parse(entry->address, port, &to, NULL) < 0)
        return -1;

    int plain = socket(to.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (plain >= 0 && bind(plain, &from.any, address_size(&from)) == 0 &&
        (connect(plain, &to.any, address_size(&to)) == 0 || errno == EINPROGRESS))
        return plain;
    file_close(plain);
    return -1;
}

/* It comes to the relay even if it cannot connect, so that the other end need not wait. */
void tunnel_accept(struct rank_tunnels *tunnels, uint32_t member, struct unpack *note)
{
    const struct credentials *own = tunnels->credentials;
    uint32_t serial = unpack_u32(note);
    uint16_t port = unpack_u16(note);

    add(tunnels, connect_here(own->entry, port, unpack_string(note)), member, own->member, serial,
        false);
}

void tunnel_close_all(struct rank_tunnels *tunnels)
{
    struct tunnel *tunnel, *following;

    DL_FOREACH_SAFE (tunnels->all, tunnel, following)
        destroy(tunnels, tunnel);
}
