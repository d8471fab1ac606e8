#include "dispatcher/dispatcher.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/loop.h"
#include "control/state_folder.h"
#include "dispatcher/faults.h"
#include "dispatcher/groups.h"
#include "dispatcher/lifecycle.h"
#include "dispatcher/metrics.h"
#include "dispatcher/restore.h"
#include "dispatcher/retention.h"
#include "dispatcher/schedule.h"
#include "dispatcher/session.h"
#include "dispatcher/store.h"
#include "dispatcher/workers.h"

enum { MOST_THREADS = 8 };
static const double TICK_SECONDS = 0.25, STALL_SECONDS = 1;

/* While this process stood still it could hear nobody, which is not the nodes' silence. */
static void excuse_stall(struct dispatcher *dispatcher, double now)
{
    double stall = now - dispatcher->last_tick;

    if (stall > STALL_SECONDS)
        NODES_EACH (node, dispatcher)
            node->heard = node->heard + stall < now ? node->heard + stall : now;
    dispatcher->last_tick = now;
}

static void on_tick(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct dispatcher *dispatcher = context;
    double now = clock_monotonic();

    excuse_stall(dispatcher, now);
    restore_check_workers(dispatcher);
    workers_tick(dispatcher->workers, now);
    faults_tick(dispatcher, now);
    groups_tick(dispatcher, now);
    metrics_tick(dispatcher->metrics, now);
    lifecycle_tick(dispatcher, now);
    sessions_tick(dispatcher->sessions);
    retention_tick(dispatcher);
}

int dispatcher_start(struct dispatcher *dispatcher, struct error *error)
{
    char key[PATH_MAX];

    if (file_path(key, error, "%s/" STATE_CLUSTER_KEY, dispatcher->settings->folder) < 0 ||
        key_load_or_create(key, &dispatcher->key, error) < 0 ||
        !(dispatcher->store = store_create(dispatcher, error)) || restore(dispatcher, error) < 0)
        return -1;
    dispatcher->offload = offload_create(dispatcher->base, MOST_THREADS);
    dispatcher->scheduler = scheduler_create(dispatcher);
    dispatcher->lifecycle = lifecycle_create(dispatcher);
    dispatcher->metrics = metrics_create(dispatcher);
    dispatcher->tick = loop_every(dispatcher->base, TICK_SECONDS, on_tick, dispatcher);
    dispatcher->last_tick = clock_monotonic();
    if (!dispatcher->offload || !dispatcher->scheduler || !dispatcher->lifecycle ||
        !dispatcher->metrics || !dispatcher->tick)
        return error_no_memory(error);
    if (!(dispatcher->workers = workers_create(dispatcher, error)) ||
        !(dispatcher->sessions = sessions_create(dispatcher, error)))
        return -1;
    restore_check_workers(dispatcher);
    return 0;
}

void dispatcher_stop(struct dispatcher *dispatcher)
{
    loop_free_event(dispatcher->tick);
    offload_destroy(dispatcher->offload);
    store_destroy(dispatcher->store);
    sessions_destroy(dispatcher->sessions);
    workers_destroy(dispatcher->workers);
    metrics_destroy(dispatcher->metrics);
    attempts_release(dispatcher);
    jobs_release(dispatcher);
    nodes_release(dispatcher);
    lifecycle_destroy(dispatcher->lifecycle);
    scheduler_destroy(dispatcher->scheduler);
}
