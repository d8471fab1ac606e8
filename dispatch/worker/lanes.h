/* Runs, off the loop, the calls that may never return, so that one that hangs holds up only those
 * that need the same thing.
 *
 * A call says which *place* it is about to touch: a path, or a name such as "the user database".
 * While it sleeps there, later calls that come to that place, or to a path below it, give their
 * threads back and are run again when it has moved on. After 3 s of sleep the place counts as hung,
 * and the owners of all these calls are told. So a dead mount costs a few threads, however many
 * jobs want it.
 *
 * Each user has *lanes* of their own, with their own threads and their own knowledge of what hangs:
 * a mount may hang for one user alone, such as one whose Kerberos ticket has run out. */
#pragma once

#include <stdatomic.h>

#include "worker/worker.h"

struct call;
struct lane;

/* Apart, so that no start waits behind writes to a slow disk. */
enum lane_kind { LANE_STARTS, LANE_SCRATCH, LANE_KINDS };

struct call_handlers {
    /* On a thread. If a visit is refused it must return, fit to be run again from the start. */
    void (*work)(void *context, struct call *call);
    /* `ran` is false once the worker is stopping. Then only release what the call held. */
    void (*done)(void *context, bool ran);
    /* Optional. The call goes on, unless it is withdrawn. `why` is a sentence for the user. */
    void (*hung)(void *context, const char *place, const char *why);
};

/* Start it zeroed. All but `child` is the lane's. */
struct call {
    const pid_t *child; /* if the work waits for a process: where its id will be */

    const struct call_handlers *handlers;
    void *context;
    struct lane *lane;
    struct call **list; /* that it is in; NULL unless it is under way */
    struct call *prev, *next;

    /* While it has a thread. */
    enum { CALL_NEW, CALL_MOVING, CALL_ASLEEP, CALL_HUNG } pace;
    unsigned quiet_ticks, visits_seen;
    uint64_t thread_wakes, child_wakes;
    char *stuck_at;         /* unless it is new or moving */
    struct call *followers; /* that wait for it to move on */
    struct pack closed;     /* a string_list of the places where others were stuck at its start */

    /* Written by its thread. */
    _Atomic pid_t thread; /* 0 before and after the work */
    atomic_uint visits;
    bool refused;
    _Atomic char place[PATH_MAX];
};

struct lanes *lanes_create(struct worker *worker);

/* After the offload is gone. Calls every outstanding `done`. */
void lanes_destroy(struct lanes *lanes);

/* The lane lasts as long as `lanes`. NULL for lack of memory. */
struct lane *lanes_find(struct lanes *lanes, const char *user, enum lane_kind kind);

/* Handlers run later, from the loop. Not for a call that is under way. */
void call_submit(struct call *call, struct lane *lane, const struct call_handlers *handlers,
                 void *context);
bool call_is_under_way(const struct call *call);

/* Returns true if it was waiting for a thread. No handler is called for it then. */
bool call_withdraw(struct call *call);

/* Whether it is at a hung place, or waits for one. */
bool call_is_hung(const struct call *call);

/* For the work: names the place that it touches next, or fails if it must not. This makes no system
 * call and takes no lock, so a child may use it between clone and exec. */
int call_visit(struct call *call, const char *place);

/* The same for an absolute path, which it also walks, asking each file system on the way for a sign
 * of life. A dead mount is so found at its top, where every path into it passes. */
int call_reach(struct call *call, const char *path);
