#include "send/route.h"

#include <limits.h>
#include <unistd.h>

#include "ganglia/udp/udp.h"

enum { MOST_ADDRESSES = 16 };

static bool is_name(const char *host)
{
    struct address address;

    return host && address_parse(host, 0, &address, NULL) < 0;
}

bool route_needs_lookup(const struct send_channel *channel)
{
    return is_name(channel->host) || is_name(channel->bind) || channel->bind_hostname;
}

int route_resolve(const char *host, uint16_t port, int family, struct address *address,
                  struct error *error)
{
    struct address found[MOST_ADDRESSES];

    if (address_parse(host, port, address, NULL) == 0)
        return 0;

    int count = address_resolve(host, port, AF_UNSPEC, found, MOST_ADDRESSES, error);
    if (count < 0)
        return -1;
    *address = found[0];
    for (int i = 1; i < count && address->any.sa_family != family; i++) {
        if (found[i].any.sa_family == family)
            *address = found[i];
    }
    return 0;
}

int route_open(const struct send_channel *channel, struct route *route, struct error *error)
{
    struct udp_sending sending = {.interface = channel->interface, .hops = channel->ttl};
    char own_name[HOST_NAME_MAX + 1];
    const char *source = channel->bind;

    /* A receiver takes IPv4 unless it is told otherwise. */
    *route = (struct route){.socket = -1};
    if (route_resolve(channel->host, channel->port, AF_INET, &route->destination, error) < 0)
        return -1;
    sending.family = route->destination.any.sa_family;
    if (channel->bind_hostname && gethostname(own_name, sizeof own_name) == 0)
        source = own_name;
    if (source && route_resolve(source, 0, sending.family, &sending.source, error) < 0)
        return -1;
    route->socket = udp_open_sender(&sending, error);
    return route->socket < 0 ? -1 : 0;
}
