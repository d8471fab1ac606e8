#include "config/acl.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

enum { V4_BITS = 32, V6_BITS = 128 };

static int parse_mask(const char *mask, unsigned most_bits, unsigned *bits, struct error *error)
{
    struct in_addr dotted;
    long long count;

    if (most_bits == V4_BITS && inet_pton(AF_INET, mask, &dotted) == 1) {
        uint32_t host_part = ~ntohl(dotted.s_addr);

        *bits = V4_BITS - __builtin_popcount(host_part);
        return host_part & (host_part + 1) ? error_set(error, EINVAL, "mask %s has gaps", mask) : 0;
    }
    if (parse_integer(mask, 0, most_bits, &count, error) < 0)
        return error_prefix(error, "mask: ");
    *bits = count;
    return 0;
}

int acl_entry_parse(const char *ip, const char *mask, struct acl_entry *entry, struct error *error)
{
    const char *slash = strchrnul(ip, '/');
    char host[NI_MAXHOST];

    snprintf(host, sizeof host, "%.*s", (int)(slash - ip), ip);
    if (address_parse(host, 0, &entry->network, error) < 0)
        return error_prefix(error, "ip: ");
    if (*slash)
        mask = slash + 1;
    entry->prefix_bits = entry->network.any.sa_family == AF_INET ? V4_BITS : V6_BITS;
    if (mask && parse_mask(mask, entry->prefix_bits, &entry->prefix_bits, error) < 0)
        return -1;

    /* A peer's IPv4-mapped address is turned into plain IPv4 before it is checked. */
    if (entry->prefix_bits >= V6_BITS - V4_BITS) {
        address_unmap(&entry->network);
        if (entry->network.any.sa_family == AF_INET)
            entry->prefix_bits -= V6_BITS - V4_BITS;
    }
    return 0;
}

static const uint8_t *bytes_of(const struct address *address)
{
    return address->any.sa_family == AF_INET ? (const uint8_t *)&address->v4.sin_addr
                                             : address->v6.sin6_addr.s6_addr;
}

static bool matches(const struct acl_entry *entry, const struct address *address)
{
    const uint8_t *network = bytes_of(&entry->network), *host = bytes_of(address);
    unsigned whole = entry->prefix_bits / 8, rest = entry->prefix_bits % 8;

    return entry->network.any.sa_family == address->any.sa_family &&
           memcmp(network, host, whole) == 0 &&
           (rest == 0 || (network[whole] ^ host[whole]) >> (8 - rest) == 0);
}

bool acl_allows(const struct acl *acl, const struct address *address)
{
    for (size_t i = 0; i < acl->entries.count; i++) {
        if (matches(&acl->entries.items[i], address))
            return acl->entries.items[i].allow;
    }
    return acl->allow_others;
}
