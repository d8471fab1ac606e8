#include "ganglia/udp/udp.h"

#include <errno.h>
#include <net/if.h>
#include <string.h>

#include "base/file.h"

enum { USUAL_BUFFER_BYTES = 8 << 20 };

static int open_socket(int family, struct error *error)
{
    int opened = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    return opened >= 0 ? opened : error_system(error, "cannot open a UDP socket");
}

static int set_option(int socket, int level, int option, int value)
{
    return setsockopt(socket, level, option, &value, sizeof value);
}

/* 0 stands for any. */
static int interface_index(const char *name, struct error *error)
{
    if (!name || !name[0])
        return 0;

    unsigned index = if_nametoindex(name);
    return index > 0 ? (int)index : error_system(error, "cannot use the interface %s", name);
}

const struct address *udp_group(const struct udp_listening *listening)
{
    const struct address *group =
        listening->group.any.sa_family ? &listening->group : &listening->bound;

    return address_is_multicast(group) ? group : NULL;
}

int udp_join(int socket, const struct udp_listening *listening, struct error *error)
{
    const struct address *group = udp_group(listening);
    int interface = interface_index(listening->interface, error);
    struct group_req request = {.gr_interface = interface};
    int level = group->any.sa_family == AF_INET6 ? IPPROTO_IPV6 : IPPROTO_IP;
    char text[ADDRESS_TEXT_SIZE];

    if (interface < 0)
        return -1;
    memcpy(&request.gr_group, group, address_size(group));
    if (setsockopt(socket, level, MCAST_JOIN_GROUP, &request, sizeof request) < 0 &&
        errno != EADDRINUSE)
        return error_system(error, "cannot join the multicast group %s",
                            address_host_text(group, text));
    return 0;
}

/* Options that are not essential. An old kernel, or a lack of privilege, may refuse them. */
static void tune_listener(int socket, const struct udp_listening *listening)
{
    int bytes = listening->buffer_bytes > 0 ? listening->buffer_bytes : USUAL_BUFFER_BYTES;

    if (set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, bytes) < 0)
        set_option(socket, SOL_SOCKET, SO_RCVBUF, bytes);

    /* Otherwise a socket hears every group that any socket on this host has joined. */
    set_option(socket, IPPROTO_IP, IP_MULTICAST_ALL, 0);
    if (listening->bound.any.sa_family == AF_INET6) {
        set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
        set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, listening->v6_only);
    }
}

int udp_listen(const struct udp_listening *listening, struct error *error)
{
    struct address bound = listening->bound;
    bool multicast = udp_group(listening) != NULL;
    int interface = interface_index(listening->interface, error);
    int socket = interface >= 0 ? open_socket(bound.any.sa_family, error) : -1;
    char text[ADDRESS_TEXT_SIZE];

    if (socket < 0)
        return -1;
    tune_listener(socket, listening);
    if (bound.any.sa_family == AF_INET6 && !bound.v6.sin6_scope_id)
        bound.v6.sin6_scope_id = interface;

    if (set_option(socket, SOL_SOCKET, SO_REUSEADDR, listening->shared || multicast) < 0 ||
        bind(socket, &bound.any, address_size(&bound)) < 0)
        error_system(error, "cannot listen on UDP %s", address_text(&bound, text));
    else if (!multicast || udp_join(socket, listening, error) == 0)
        return socket;
    file_close(socket);
    return -1;
}

static int aim_multicast(int socket, const struct udp_sending *sending, int interface)
{
    struct ip_mreqn request = {.imr_ifindex = interface};

    if (sending->family == AF_INET6) {
        if (set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_HOPS, sending->hops) < 0)
            return -1;
        return set_option(socket, IPPROTO_IPV6, IPV6_MULTICAST_IF, interface);
    }
    if (set_option(socket, IPPROTO_IP, IP_MULTICAST_TTL, sending->hops) < 0)
        return -1;
    return setsockopt(socket, IPPROTO_IP, IP_MULTICAST_IF, &request, sizeof request);
}

int udp_open_sender(const struct udp_sending *sending, struct error *error)
{
    const struct address *source = &sending->source;
    int interface = interface_index(sending->interface, error);
    int socket = interface >= 0 ? open_socket(sending->family, error) : -1;
    char text[ADDRESS_TEXT_SIZE];

    if (socket < 0)
        return -1;
    if (aim_multicast(socket, sending, interface) < 0)
        error_system(error, "cannot set up multicast with a ttl of %d", sending->hops);
    else if (source->any.sa_family && bind(socket, &source->any, address_size(source)) < 0)
        error_system(error, "cannot send from %s", address_host_text(source, text));
    else
        return socket;
    file_close(socket);
    return -1;
}
