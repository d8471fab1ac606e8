/* What a probe and a responder say to each other over TCP.
 *
 * The probe sends the test's secret, then one byte for the purpose. On an ECHO connection each
 * further byte comes back. On a SINK connection the probe sends bulk data and shuts its side down;
 * the responder answers with a packed double, the bytes a second that it received. */
#pragma once

#include <sys/socket.h>

#include "base/clock.h"

#define EXCHANGE_SECRET_VARIABLE "VAGUS_NETTEST_SECRET"

enum { EXCHANGE_SECRET_SIZE = 32, EXCHANGE_CHUNK = 128 << 10, EXCHANGE_MAX_NODES = 64 };

/* Seconds of silence after which either end gives up. */
enum { EXCHANGE_PATIENCE = 5 };

enum exchange_purpose { EXCHANGE_ECHO = 'e', EXCHANGE_SINK = 's' };

/* On Linux the limit on sending also holds for connect(2). */
static inline int exchange_limit_waits(int socket)
{
    struct timeval patience = clock_timeval(EXCHANGE_PATIENCE);

    if (setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0)
        return -1;
    return setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}
