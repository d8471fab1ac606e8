/* Datagram sockets: unicast and multicast, IPv4 and IPv6. They are non-blocking and
 * close-on-exec. */
#pragma once

#include "base/net/address.h"

struct udp_listening {
    struct address bound;  /* a wildcard, an address of ours or a group; with the port */
    struct address group;  /* to join; left zeroed, `bound` is joined if it is a group */
    const char *interface; /* to join on; NULL or "" lets the routing table choose */
    int buffer_bytes;      /* 0 asks for 8 MiB, of which the system may grant less */
    bool shared;           /* others may bind the port too, as they always may for a group */
    bool v6_only;
};

int udp_listen(const struct udp_listening *listening, struct error *error);

/* The group that such a socket joins, or NULL for unicast. */
const struct address *udp_group(const struct udp_listening *listening);

/* Joins that group, unless the socket is still a member. Returns 0 or -1. */
int udp_join(int socket, const struct udp_listening *listening, struct error *error);

struct udp_sending {
    int family;
    struct address source; /* to bind; may be left zeroed */
    const char *interface; /* for multicast; NULL or "" lets the routing table choose */
    int hops;              /* for multicast */
};

/* It is not connected, so each sendto(2) follows the routes and addresses of the moment. */
int udp_open_sender(const struct udp_sending *sending, struct error *error);
