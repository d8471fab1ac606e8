/* IPv4 and IPv6 socket addresses, from and to text. */
#pragma once

#include <netdb.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/string_list.h"

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
};

/* Room for "[address]:port". */
enum { ADDRESS_TEXT_SIZE = INET6_ADDRSTRLEN + sizeof "[]:65535" };

/* A host, not yet looked up, and a port. */
struct endpoint {
    char host[NI_MAXHOST];
    uint16_t port;
};

/* Reads "host", "host:port", "[v6]:port" or a bare IPv6 address. */
int endpoint_parse(const char *text, uint16_t default_port, struct endpoint *endpoint,
                   struct error *error);

/* Several with commas between, each once. Adds them to a string list, as "host:port". */
enum { ENDPOINTS_MOST = 8 };
int endpoints_add(struct pack *list, const char *text, uint16_t default_port, struct error *error);

/* Takes a numeric address only, and never blocks. */
int address_parse(const char *host, uint16_t port, struct address *address, struct error *error);

/* Blocks on the resolver: run it off the loop. `family` may be AF_UNSPEC. Stores up to `most`
 * addresses, best first, and returns how many. */
int address_resolve(const char *host, uint16_t port, int family, struct address *addresses,
                    size_t most, struct error *error);

socklen_t address_size(const struct address *address);
uint16_t address_port(const struct address *address);
void address_set_port(struct address *address, uint16_t port);
bool address_is_loopback(const struct address *address);
bool address_is_wildcard(const struct address *address);
bool address_is_multicast(const struct address *address);

/* Turns ::ffff:a.b.c.d, as a dual-stack socket reports its IPv4 peers, into a.b.c.d. */
void address_unmap(struct address *address);

/* Both return `text`. */
const char *address_host_text(const struct address *address, char text[ADDRESS_TEXT_SIZE]);
const char *address_text(const struct address *address, char text[ADDRESS_TEXT_SIZE]);

/* As another machine would write it: a wildcard becomes this one's name. */
enum { ADDRESS_PUBLIC_SIZE = 80 };
const char *address_public_text(const struct address *address, char text[ADDRESS_PUBLIC_SIZE]);
