/* What `up` and `join` hold while they stay in the foreground, and how both end. */
#pragma once

#include "cluster/head.h"
#include "cluster/supervisor.h"

struct foreground {
    int lock; /* of the state folder */
    struct supervisor *supervisor;
    const struct head *head; /* NULL unless its daemons have been started */
};

#define FOREGROUND_EMPTY ((struct foreground){.lock = -1})

/* Call it after a successful start. It says so, and serves until a signal to stop. Returns the exit
 * status. */
int foreground_serve(struct foreground *foreground);

/* Call it after a start that failed, or that a signal cancelled. Returns the exit status. */
int foreground_give_up(struct foreground *foreground, const struct error *error);
