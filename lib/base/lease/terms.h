/* The files of a lease, in the folder heads/ of a state folder.
 *
 *   term-NUMBER  one line: "1 STAGE ISOLATED DEADLINE HOLDER ADDRESS", where 1 is the version
 *   at-ADDRESS   empty; one for each head, whether it serves or stands by
 *
 * Whoever creates the file of the next term has the lock: O_EXCL is atomic on NFS too. A lock from
 * flock(2) would not do, since a process that is frozen keeps it. All of this blocks. */
#pragma once

#include "base/array.h"
#include "base/machine_id.h"
#include "base/net/address.h"

#define LEASE_FOLDER "heads"

/* Tells apart heads that share a machine. The daemons of one head have the same value. */
#define LEASE_HOLDER_VARIABLE "VAGUS_HEAD_ID"

/* A holder renews its term at every step, and is killed if it has not for LEASE_SECONDS. Others add
 * the margin, for clocks that run at different rates and for the kill to take effect. */
#define LEASE_STEP_SECONDS 0.5
enum { LEASE_SECONDS = 6, LEASE_MARGIN_SECONDS = 1 };
enum { LEASE_HOLDER_SIZE = MACHINE_ID_SIZE + 24 };

/* These are stored. */
enum term_stage {
    TERM_UNREADABLE = '?', /* as while it is being created */
    TERM_CLAIMED = 'c',
    TERM_SOLE = 's',     /* every earlier holder's deadline has passed */
    TERM_DEPOSED = 'd',  /* its holder has seen a later term, and ended at once */
    TERM_RELEASED = 'r', /* its holder has ended in good order */
};

struct term {
    uint64_t number;
    enum term_stage stage;
    bool isolated;   /* the holder has lost all its nodes */
    double deadline; /* by clock_uptime on the holder's machine */
    char holder[LEASE_HOLDER_SIZE];
    char address[ADDRESS_PUBLIC_SIZE];
};

/* Start it zeroed. */
struct terms {
    ARRAY(struct term) all; /* the oldest first */
    struct pack addresses;  /* a string list */
};

/* `state` is a descriptor of the state folder. Fails with ENOENT where there is no heads/. */
int terms_read(int state, struct terms *terms);
void terms_release(struct terms *terms);

/* NULL if there is none. */
const struct term *terms_latest(const struct terms *terms);

/* Returns its descriptor. Fails with EEXIST if another was quicker. */
int term_create(int state, uint64_t number);
int term_write(int file, const struct term *term);
void term_remove(int state, uint64_t number);
int terms_add_address(int state, const char *address);

/* The HOLDER that this process writes in its terms. */
void term_own_holder(char holder[LEASE_HOLDER_SIZE]);

/* Has the kernel kill this process at that time of clock_uptime, unless it is called again. That
 * holds even if the process is stopped, hangs on its storage, or its machine is suspended. */
int term_die_at(double deadline);
