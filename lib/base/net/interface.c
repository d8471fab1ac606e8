#include "base/net/interface.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <string.h>

static uint8_t *bits_of(struct sockaddr *address, size_t *size)
{
    struct address *typed = (struct address *)address;
    bool v4 = address->sa_family == AF_INET;

    *size = v4 ? sizeof typed->v4.sin_addr : sizeof typed->v6.sin6_addr;
    return v4 ? (uint8_t *)&typed->v4.sin_addr : typed->v6.sin6_addr.s6_addr;
}

/* Returns the length of the prefix. */
static int apply_mask(struct address *address, struct sockaddr *netmask)
{
    size_t size;
    const uint8_t *mask = bits_of(netmask, &size);
    uint8_t *bits = bits_of(&address->any, &size);
    int prefix = 0;

    for (size_t i = 0; i < size; i++) {
        bits[i] &= mask[i];
        prefix += __builtin_popcount(mask[i]);
    }
    return prefix;
}

struct interface interface_with(const struct address *own)
{
    struct interface found = {0};
    struct address wanted = *own, network = *own;
    struct ifaddrs *all = NULL;
    char host[ADDRESS_TEXT_SIZE];
    size_t size;
    const uint8_t *bits = bits_of(&wanted.any, &size);
    int prefix = (int)size * 8;

    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        if (!each->ifa_addr || !each->ifa_netmask ||
            each->ifa_addr->sa_family != own->any.sa_family)
            continue;
        if (memcmp(bits_of(each->ifa_addr, &size), bits, size) != 0) {
            found.has_rivals |= !(each->ifa_flags & IFF_LOOPBACK);
        } else if (!found.name[0]) {
            /* An alias is listed as eth0:1. */
            snprintf(found.name, sizeof found.name, "%.*s", (int)strcspn(each->ifa_name, ":"),
                     each->ifa_name);
            found.multicasts = each->ifa_flags & IFF_MULTICAST;
            prefix = apply_mask(&network, each->ifa_netmask);
        }
    }
    freeifaddrs(all);
    snprintf(found.network, sizeof found.network, "%s/%u", address_host_text(&network, host),
             (uint8_t)prefix);
    return found;
}
