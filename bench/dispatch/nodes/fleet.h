/* Light workers: many in one process, which speak as vagus-worker does and run nothing. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/net/address.h"
#include "control/secure/psk.h"

enum { NODE_MEMORY_KILOBYTES = 256 << 20 };

/* What they all share. */
struct fleet {
    struct event_base *base;
    SSL_CTX *tls;
    struct address head;
    struct key key; /* the cluster's */
    unsigned slots;
    struct gauges *gauges;
    struct arena arena; /* for the frame at hand */

    unsigned connected;
    unsigned long long running, finished; /* tasks */
    unsigned long long
        lapses; /* lost connections, and values that the dispatcher had no time for */
};
