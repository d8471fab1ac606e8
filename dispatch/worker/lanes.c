#include "worker/lanes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>
#include <utlist.h>

#include "base/hash.h"
#include "base/loop.h"
#include "worker/proc.h"

static const double TICK_SECONDS = 0.25;

enum {
    HUNG_TICKS = 12,
    /* Until a call has been watched for a tick, nobody knows that its place is best avoided. So
     * this is how many threads one dead mount can take. */
    MOST_NEW = 8,
    MOST_THREADS = 64,
};

struct lane {
    struct lanes *all;
    struct call *queue, *running;
    struct event *tick; /* pending while there is a call in either */
};

struct user_lanes {
    char user[USER_NAME_SIZE];
    struct lane lanes[LANE_KINDS];
    UT_hash_handle hh;
};

struct lanes {
    struct worker *worker;
    struct user_lanes *by_user;
};

/* ---- On a call's thread ---- */

static bool is_within(const char *path, const char *place)
{
    size_t length = strlen(place);

    return strncmp(path, place, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

int call_visit(struct call *call, const char *place)
{
    size_t length = strnlen(place, PATH_MAX - 1);

    if (call->refused)
        return -1;
    for (size_t i = 0; i < length; i++)
        atomic_store_explicit(&call->place[i], place[i], memory_order_relaxed);
    call->place[length] = '\0';
    call->visits++;
    STRING_LIST_EACH (closed, string_list_of(&call->closed))
        call->refused |= is_within(place, closed);
    return call->refused ? -1 : 0;
}

int call_reach(struct call *call, const char *path)
{
    char part[PATH_MAX];
    struct stat above, status;

    if (call_visit(call, path) < 0)
        return -1;
    if (path[0] != '/' || stat("/", &above) < 0)
        return 0;
    for (size_t end = 0; path[end] && path[end + 1]; above = status) {
        end += 1 + strcspn(path + end + 1, "/");
        snprintf(part, sizeof part, "%.*s", (int)end, path);
        call_visit(call, part);
        if (stat(part, &status) < 0)
            break;
        /* Unlike stat, this is not answered from a cache. */
        if (status.st_dev != above.st_dev)
            statfs(part, &(struct statfs){0});
    }
    return call_visit(call, path);
}

static void run_call(void *context)
{
    struct call *call = context;

    call->thread = gettid();
    call->handlers->work(call->context, call);
    call->thread = 0;
}

/* ---- On the loop ---- */

static void move(struct call *call, struct call **list)
{
    if (call->list)
        DL_DELETE(*call->list, call);
    call->list = list;
    if (list)
        DL_APPEND(*list, call);
}

static void copy_place(const struct call *call, char place[PATH_MAX])
{
    for (size_t i = 0; i < PATH_MAX && (place[i] = call->place[i]); i++)
        ;
}

/* The handler may withdraw the call, and free it. */
static void tell_hung(struct call *call, const struct call *stuck, bool for_lack_of_threads)
{
    struct error why;

    if (for_lack_of_threads)
        error_set(&why, 0, "%d of this user's calls hang there; for one, %s does not answer",
                  MOST_THREADS, stuck->stuck_at);
    else
        error_set(&why, 0, "%s does not answer", stuck->stuck_at);
    if (call->handlers->hung && !call->lane->all->worker->stopping)
        call->handlers->hung(call->context, stuck->stuck_at, why.text);
}

static void set_moving(struct call *call)
{
    call->pace = CALL_MOVING;
    call->quiet_ticks = 0;
    free(call->stuck_at);
    call->stuck_at = NULL;
    while (call->followers)
        move(call->followers, &call->lane->queue);
}

/* For a call whose visit was refused. */
static void follow(struct call *call)
{
    struct call *stuck;
    char place[PATH_MAX];

    copy_place(call, place);
    DL_FOREACH (call->lane->running, stuck)
        if (stuck->stuck_at && is_within(place, stuck->stuck_at))
            break;
    move(call, stuck ? &stuck->followers : &call->lane->queue);
    if (stuck && stuck->pace == CALL_HUNG)
        tell_hung(call, stuck, false);
}

static void start_queued(struct lane *lane);

static void on_returned(void *context, bool ran)
{
    struct call *call = context;
    struct lane *lane = call->lane;

    set_moving(call);
    move(call, NULL);
    pack_release(&call->closed);
    ran = ran && !lane->all->worker->stopping;
    if (ran && call->refused)
        follow(call);
    else
        call->handlers->done(call->context, ran);
    start_queued(lane);
}

static int start(struct call *call)
{
    struct lane *lane = call->lane;
    const struct call *other;

    DL_FOREACH (lane->running, other)
        if (other->stuck_at)
            string_list_add(&call->closed, other->stuck_at);
    call->pace = CALL_NEW;
    call->quiet_ticks = 0;
    call->refused = false;
    call->place[0] = '\0';
    if (offload_submit(lane->all->worker->offload, run_call, on_returned, call) < 0) {
        pack_release(&call->closed);
        return -1;
    }
    move(call, &lane->running);
    return 0;
}

static void start_queued(struct lane *lane)
{
    unsigned threads = 0, new_ones = 0;
    const struct call *call;

    if (lane->all->worker->stopping)
        return;
    DL_FOREACH (lane->running, call) {
        threads++;
        new_ones += call->pace == CALL_NEW;
    }
    while (lane->queue && threads++ < MOST_THREADS && new_ones++ < MOST_NEW &&
           start(lane->queue) == 0)
        ;
    if ((lane->queue || lane->running) && !evtimer_pending(lane->tick, NULL))
        loop_after(lane->tick, TICK_SECONDS);
}

static bool has_moved(struct call *call)
{
    pid_t thread = call->thread;
    pid_t child = call->child ? __atomic_load_n(call->child, __ATOMIC_RELAXED) : 0;
    unsigned visits = call->visits;
    bool moved = thread == 0 || visits != call->visits_seen;

    call->visits_seen = visits;
    if (thread == 0 || call->pace == CALL_HUNG)
        return moved;
    moved |= proc_is_busy(thread, &call->thread_wakes);
    if (child > 0)
        moved |= proc_is_busy(child, &call->child_wakes);
    return moved || !call->place[0];
}

static void declare_hung(struct call *stuck)
{
    struct call *told = NULL;

    /* A handler may withdraw any follower, so they are taken one at a time from a list. */
    stuck->pace = CALL_HUNG;
    while (stuck->followers)
        move(stuck->followers, &told);
    tell_hung(stuck, stuck, false);
    while (told) {
        struct call *call = told;

        move(call, &stuck->followers);
        tell_hung(call, stuck, false);
    }
}

static void watch(struct call *call)
{
    char place[PATH_MAX];
    bool moved = has_moved(call);

    if (call->pace == CALL_NEW && call->quiet_ticks++ == 0)
        return; /* there was no earlier look to compare with */
    if (moved) {
        set_moving(call);
    } else if (!call->stuck_at) {
        copy_place(call, place);
        call->stuck_at = strdup(place);
        call->pace = CALL_ASLEEP;
    } else if (call->pace == CALL_ASLEEP && ++call->quiet_ticks >= HUNG_TICKS) {
        declare_hung(call);
    }
}

static void on_tick(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct lane *lane = context;
    unsigned hung = 0;
    struct call *call;

    DL_FOREACH (lane->running, call) {
        watch(call);
        hung += call->pace == CALL_HUNG;
    }
    while (hung == MOST_THREADS && (call = lane->queue)) {
        move(call, &lane->running->followers);
        tell_hung(call, lane->running, true);
    }
    start_queued(lane);
}

void call_submit(struct call *call, struct lane *lane, const struct call_handlers *handlers,
                 void *context)
{
    call->handlers = handlers;
    call->context = context;
    call->lane = lane;
    move(call, &lane->queue);
    start_queued(lane);
}

bool call_is_under_way(const struct call *call)
{
    return call->list != NULL;
}

bool call_withdraw(struct call *call)
{
    if (!call->list || call->list == &call->lane->running)
        return false;
    move(call, NULL);
    return true;
}

bool call_is_hung(const struct call *call)
{
    const struct call *stuck;

    if (!call->list)
        return false;
    DL_FOREACH (call->lane->running, stuck)
        if (stuck->pace == CALL_HUNG && (stuck == call || call->list == &stuck->followers))
            return true;
    return false;
}

static void user_lanes_free(struct user_lanes *user)
{
    for (int kind = 0; kind < LANE_KINDS; kind++) {
        for (struct call *call; (call = user->lanes[kind].queue);) {
            move(call, NULL);
            call->handlers->done(call->context, false);
        }
        loop_free_event(user->lanes[kind].tick);
    }
    free(user);
}

static struct user_lanes *add_user(struct lanes *lanes, const char *name)
{
    struct user_lanes *user = calloc(1, sizeof *user);
    bool whole = true;

    if (!user)
        return NULL;
    snprintf(user->user, sizeof user->user, "%s", name);
    for (struct lane *lane = user->lanes; lane < user->lanes + LANE_KINDS; lane++) {
        lane->all = lanes;
        lane->tick = evtimer_new(lanes->worker->base, on_tick, lane);
        whole &= lane->tick != NULL;
    }
    if (whole)
        HASH_ADD_STR(lanes->by_user, user, user);
    if (!HASH_ADD_FAILED(user))
        return user;
    user_lanes_free(user);
    return NULL;
}

struct lane *lanes_find(struct lanes *lanes, const char *user, enum lane_kind kind)
{
    struct user_lanes *found;

    HASH_FIND_STR(lanes->by_user, user, found);
    if (!found)
        found = add_user(lanes, user);
    return found ? &found->lanes[kind] : NULL;
}

struct lanes *lanes_create(struct worker *worker)
{
    struct lanes *lanes = calloc(1, sizeof *lanes);

    if (lanes)
        lanes->worker = worker;
    return lanes;
}

void lanes_destroy(struct lanes *lanes)
{
    if (!lanes)
        return;

    struct user_lanes *user = lanes->by_user;
    HASH_CLEAR(hh, lanes->by_user);
    for (struct user_lanes *following; user; user = following) {
        following = user->hh.next;
        user_lanes_free(user);
    }
    free(lanes);
}
