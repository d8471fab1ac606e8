/* How unchanged MPI runs on hosts that cannot all reach each other.
 *
 * The launcher, its agents and the ranks load preload.c, which shows them one flat network: host i
 * has the address BRIDGE_NETWORK + i + 1, whatever its own is. So two private networks may even
 * have the same numbers. A connection to a host that is in reach goes straight to its real address.
 * Any other ends on loopback, and is handed to the seat, which tunnels it through the head's relay.
 * On the far host it comes from BRIDGE_ALIASES + i + 1, which the library shows as host i. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

/* SOCKET,OWN_HOST,ADDRESS...: the seat's socket, then the real address of each host, or "-" for one
 * that is out of reach. */
#define BRIDGE_VARIABLE "VAGUS_BRIDGE"

/* RFC 2544 keeps the first for tests, so no site's hosts are in it. */
#define BRIDGE_NETWORK_TEXT "198.18.0.0/16"
#define BRIDGE_NETWORK 0xc6120000U
#define BRIDGE_ALIASES 0x7f4d0000U
#define BRIDGE_NETMASK 0xffff0000U

enum { BRIDGE_MOST_HOSTS = 1024, BRIDGE_NAME_SIZE = 64 };

/* Comes with the far end of the loopback connection. */
struct bridge_request {
    uint16_t host, port;
};

/* The seat's is a datagram socket with an abstract name. */
static inline struct sockaddr_un bridge_address(const char *name)
{
    struct sockaddr_un address = {AF_UNIX, ""};

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}
