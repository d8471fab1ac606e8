#include "dispatcher/dispatcher.h"

#include <event2/event.h>
#include <math.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/loop.h"
#include "control/state_folder.h"

static const double TICK_SECONDS = 0.25;

/* A turn comes once the loop has handled all that is pending, so one serves many events. */
static void on_change(void *context, const struct change *change UNUSED)
{
    struct dispatcher *dispatcher = context;

    if (!dispatcher->planning)
        event_active(dispatcher->turn, EV_TIMEOUT, 0);
}

static void on_turn(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct dispatcher *dispatcher = context;

    store_advance(dispatcher->state);
    dispatcher->planning = true;
    clients_flush(dispatcher->clients);
    double next = plan_run(dispatcher->plan);
    dispatcher->planning = false;

    if (isfinite(next))
        loop_after(dispatcher->turn, next - dispatcher->state->now);
    clients_flush(dispatcher->clients);
}

static void on_tick(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct dispatcher *dispatcher = context;

    store_advance(dispatcher->state);
    workers_tick(dispatcher->workers);
    clients_tick(dispatcher->clients);
    pools_tick(dispatcher->pools);
    if (dispatcher->state->out_of_memory)
        event_base_loopbreak(dispatcher->base);
}

static void accept_client(void *dispatcher, int socket, const char *user, struct node *node)
{
    clients_add_remote(((struct dispatcher *)dispatcher)->clients, socket, user, node);
}

static int publish_metrics(void *dispatcher, const json_t *metrics, struct error *error)
{
    return workers_publish(((struct dispatcher *)dispatcher)->workers, metrics, error);
}

static void list_heads(void *dispatcher, struct pack *text)
{
    workers_list_heads(((struct dispatcher *)dispatcher)->workers, text);
}

static int restore(struct dispatcher *dispatcher, const struct dispatcher_settings *settings,
                   struct error *error)
{
    struct store_settings storing = {.folder = settings->folder,
                                     .lease = settings->lease,
                                     .keep_seconds = settings->keep_seconds,
                                     .keep_output_seconds = settings->keep_output_seconds};
    struct plan_settings planning = {.sweep_seconds = PLAN_USUAL_SWEEP_SECONDS,
                                     .expects_metrics = settings->stream_socket};

    if (!(dispatcher->state = state_create(settings->half_life)))
        return error_no_memory(error);
    if (!(dispatcher->store = store_create(dispatcher->base, dispatcher->state, &storing, error)))
        return -1;
    state_resume_clock(dispatcher->state, clock_monotonic(), clock_wall());
    store_advance(dispatcher->state);
    if (store_start(dispatcher->store, error) < 0)
        return -1;
    dispatcher->plan = plan_create(dispatcher->state, &planning);
    return dispatcher->plan ? 0 : error_no_memory(error);
}

static int start_listening(struct dispatcher *dispatcher,
                           const struct dispatcher_settings *settings, struct error *error)
{
    struct workers_settings for_workers = {.folder = settings->folder,
                                           .key = &dispatcher->key,
                                           .lease = settings->lease,
                                           .submit_hosts = string_list_of(&settings->submit_hosts),
                                           .listen = settings->listen,
                                           .cluster = settings->cluster,
                                           .metrics_channel = settings->metrics_channel,
                                           .stream_socket = settings->stream_socket,
                                           .output_quota = settings->output_quota,
                                           .accept_client = accept_client,
                                           .context = dispatcher,
                                           .could_run = plan_could_run};
    struct clients_settings for_clients = {.folder = settings->folder,
                                           .key = &dispatcher->key,
                                           .submit_hosts = string_list_of(&settings->submit_hosts),
                                           .readers = string_list_of(&settings->readers),
                                           .output_quota = settings->output_quota,
                                           .publish = publish_metrics,
                                           .context = dispatcher};
    struct pools_settings for_pools = {&dispatcher->key, list_heads, dispatcher};
    char key_path[PATH_MAX];

    if (file_path(key_path, error, "%s/" STATE_CLUSTER_KEY, settings->folder) < 0 ||
        key_load_or_create(key_path, &dispatcher->key, error) < 0)
        return -1;
    dispatcher->pools =
        pools_create(dispatcher->base, dispatcher->state, dispatcher->plan, &for_pools);
    if (!dispatcher->pools)
        return error_no_memory(error);
    dispatcher->workers =
        workers_create(dispatcher->base, dispatcher->state, dispatcher->store, &for_workers, error);
    if (!dispatcher->workers)
        return -1;
    dispatcher->clients = clients_create(dispatcher->base, dispatcher->state, dispatcher->plan,
                                         dispatcher->store, &for_clients, error);
    return dispatcher->clients ? 0 : -1;
}

int dispatcher_start(struct dispatcher *dispatcher, struct event_base *base,
                     const struct dispatcher_settings *settings, struct error *error)
{
    dispatcher->base = base;
    if (restore(dispatcher, settings, error) < 0 ||
        start_listening(dispatcher, settings, error) < 0)
        return -1;

    dispatcher->turn = evtimer_new(base, on_turn, dispatcher);
    dispatcher->tick = loop_every(base, TICK_SECONDS, on_tick, dispatcher);
    if (!dispatcher->turn || !dispatcher->tick ||
        state_subscribe(dispatcher->state, on_change, dispatcher) < 0)
        return error_no_memory(error);

    /* Only now, since a slow disk must not use up the workers' time to come back. */
    store_advance(dispatcher->state);
    state_emit(
        dispatcher->state, NULL, NULL, 0,
        &(Pb__Restarted){MESSAGE(restarted), .spool_gap = store_spool_gap(dispatcher->store)});
    return 0;
}

void dispatcher_stop(struct dispatcher *dispatcher)
{
    store_stop(dispatcher->store);
    pools_destroy(dispatcher->pools);
    clients_destroy(dispatcher->clients);
    workers_destroy(dispatcher->workers);
    store_destroy(dispatcher->store);
    plan_destroy(dispatcher->plan);
    state_destroy(dispatcher->state);
    loop_free_event(dispatcher->turn);
    loop_free_event(dispatcher->tick);
}
