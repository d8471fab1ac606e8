/* The library's own thread. It holds the session with the coordinator and makes the connections to
 * other ranks, so that both go on while the program computes.
 *
 * It shares no memory with the program's thread. The two exchange frames on a socket: those below,
 * and the coordinator's (control/ranks/protocol.h), which it passes on in both directions. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum keeper_frame {
    /* ---- To the keeper ---- */
    KEEPER_CONNECT = 1, /* u32 member. CONNECTED follows, or the coordinator's GONE. */
    KEEPER_STOP = 2,    /* It closes the socket once any ranks that it started have ended. */

    /* u32 member, u32 descriptor of a socket that is now the keeper's, u16 port, string a loopback
     * address: that member connects from the address to the port on its node, and both are joined.
     */
    KEEPER_TUNNEL = 3,

    /* ---- From it ---- */

    /* u32 member; u32 descriptor of a plain stream to that rank; u32 descriptor of the memory for a
     * ring to it, or -1. The program's thread takes over both. Any encryption and relaying happen
     * behind the stream. Either rank may have asked for the connection. */
    KEEPER_CONNECTED = 16,
    KEEPER_CUT_OFF = 17, /* string why: the coordinator is gone for good */
};

struct keeper_settings {
    bool encrypt;
    bool share_memory; /* with ranks on this machine */
};

struct keeper;

/* Joins the job that the environment names, or starts one. Stores the caller's end in `socket`. */
struct keeper *keeper_start(struct keeper_settings settings, int *socket, struct error *error);

/* Waits for the thread, which KEEPER_STOP or the closing of the socket ends. Accepts NULL. */
void keeper_destroy(struct keeper *keeper);

bool keeper_is_on_cluster(const struct keeper *keeper);
