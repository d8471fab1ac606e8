#include "farm/pool/pool.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "control/ranks/local.h"
#include "engine/engine.h"
#include "jobs/options.h"

/* When a connection has closed, the news of how its process ended is worth this wait. */
static const double CUT_SECONDS = 5;
static const double USUAL_IDLE_SECONDS = 10;
enum { EVENTS_AT_ONCE = 64 };

struct news {
    struct delivery delivery;
    struct news *prev, *next;
};

static void add_news(struct pool *pool, struct delivery delivery)
{
    struct news *news = malloc(sizeof *news);

    if (!news) {
        free(delivery.memory);
        pool->has_lost_news = true;
        return;
    }
    news->delivery = delivery;
    DL_APPEND(pool->news, news);
}

static bool take_news(struct pool *pool, struct delivery *delivery)
{
    struct news *oldest = pool->news;

    if (!oldest)
        return false;
    *delivery = oldest->delivery;
    DL_DELETE(pool->news, oldest);
    free(oldest);
    return true;
}

void pool_output(const struct pool *pool, int stream, const void *data, size_t size)
{
    if (pool->output && size > 0)
        pool->output(stream, data, size, pool->output_context);
}

/* ---- Workers ---- */

struct pool_worker *pool_find(const struct pool *pool, uint32_t peer)
{
    return peer < pool->by_peer.count ? pool->by_peer.items[peer] : NULL;
}

int pool_start_worker(struct pool *pool)
{
    struct pool_worker *worker = malloc(sizeof *worker);
    int peer = (int)pool->by_peer.count;

    if (!worker || array_push(&pool->by_peer, worker) < 0) {
        free(worker);
        return error_no_memory(last_error());
    }
    *worker = (struct pool_worker){.peer = peer, .stream.socket = -1, .process = -1};
    DL_APPEND(pool->workers, worker);
    if (pool->gate)
        pool_job_add(pool, worker);
    else
        children_add(pool, worker);
    return peer;
}

static int watch_for(struct pool *pool, int operation, int descriptor, uint64_t about,
                     uint32_t events)
{
    return epoll_ctl(pool->poller, operation, descriptor,
                     &(struct epoll_event){events, {.u64 = about}});
}

int pool_watch(struct pool *pool, int operation, int descriptor, enum pool_source source, int peer)
{
    return watch_for(pool, operation, descriptor, (uint64_t)peer * SOURCE_KINDS + source, EPOLLIN);
}

int pool_connect(struct pool *pool, struct pool_worker *worker, int socket)
{
    if (pool_watch(pool, EPOLL_CTL_ADD, socket, SOURCE_STREAM, worker->peer) < 0) {
        file_close(socket);
        return -1;
    }
    worker->stream.socket = socket;
    worker->connection = CONNECTED;
    return 0;
}

static void cut(struct pool *pool, struct pool_worker *worker)
{
    if (worker->connection == CONNECTED)
        pool_watch(pool, EPOLL_CTL_DEL, worker->stream.socket, SOURCE_STREAM, worker->peer);
    stream_close(&worker->stream);
    worker->connection = CUT_OFF;
    worker->cut_at = clock_monotonic();
    pool->next_cut_review = fmin(pool->next_cut_review, worker->cut_at + CUT_SECONDS);
}

void pool_lose(struct pool *pool, struct pool_worker *worker, const char *why)
{
    char *text = why ? strdup(why) : NULL;

    cut(pool, worker);
    children_kill(pool, worker);
    add_news(pool, (struct delivery){worker->peer, DELIVERY_LOST, (uint8_t *)text, 0, text});
    pool->by_peer.items[worker->peer] = NULL;
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist keeps its links whole
    DL_DELETE(pool->workers, worker);
    pack_release(&worker->early_errors);
    free(worker);
}

void pool_give_up(struct pool *pool, const char *why)
{
    char *text = strdup(why);

    add_news(pool, (struct delivery){0, DELIVERY_NO_WORKER, (uint8_t *)text, 0, text});
}

void pool_rest(struct pool *pool)
{
    struct pool_worker *worker, *following;

    pool_job_end(pool, false);
    DL_FOREACH_SAFE (pool->workers, worker, following)
        if (!worker->has_spoken && (worker->connection != CONNECTED || !pool->gate))
            pool_lose(pool, worker, NULL);
}

void pool_kill_workers(struct pool *pool)
{
    pool_job_end(pool, true);
    while (pool->workers)
        pool_lose(pool, pool->workers, NULL); // NOLINT(clang-analyzer-unix.Malloc): that unlinks it
}

void pool_note_nodes(struct pool *pool, const struct survey *survey)
{
    if (pool->gate)
        gate_open_to(pool->gate, survey);
}

/* ---- Messages ---- */

static void watch_for_room(struct pool *pool, struct pool_worker *worker)
{
    bool needs_room = worker->stream.unsent != NULL;

    if (needs_room != worker->awaits_room)
        watch_for(pool, EPOLL_CTL_MOD, worker->stream.socket, (uint64_t)worker->peer * SOURCE_KINDS,
                  EPOLLIN | (needs_room ? EPOLLOUT : 0));
    worker->awaits_room = needs_room;
}

static int send_parts(struct carrier *carrier, int peer, const struct pack *start,
                      const struct iovec *parts, int count)
{
    struct pool *pool = (struct pool *)carrier;
    struct pool_worker *worker = pool_find(pool, (uint32_t)peer);

    if (!worker || worker->connection != CONNECTED)
        return 0;

    int status = stream_send(&worker->stream, start->data, start->size, parts, count);
    watch_for_room(pool, worker);
    return status < 0 ? error_no_memory(last_error()) : 0;
}

static int send_message(struct carrier *carrier, int peer, const void *data, size_t size)
{
    return send_parts(carrier, peer, &(struct pack){.data = (uint8_t *)data, .size = size}, NULL,
                      0);
}

void pool_drain(struct pool *pool, struct pool_worker *worker)
{
    struct delivery delivery;
    int status = 0;

    while (worker->connection == CONNECTED &&
           (status = stream_receive(&worker->stream, &delivery)) > 0) {
        if (!worker->has_spoken)
            pool_output(pool, VAGUS_STDERR, worker->early_errors.data, worker->early_errors.size);
        worker->has_spoken = true;
        pool->job_has_worked |= worker->peer >= pool->first_peer_of_job;
        delivery.peer = worker->peer;
        add_news(pool, delivery);
    }
    if (status < 0)
        cut(pool, worker);
}

static void admit(struct pool *pool)
{
    uint32_t peer;

    for (int socket; (socket = gate_admit(pool->gate, &peer)) >= 0;) {
        struct pool_worker *worker = pool_find(pool, peer);

        if (worker && worker->connection == NOT_CONNECTED)
            pool_connect(pool, worker, socket);
        else
            file_close(socket);
    }
}

static void serve(struct pool *pool, struct epoll_event event)
{
    struct pool_worker *worker = pool_find(pool, (uint32_t)(event.data.u64 / SOURCE_KINDS));
    enum pool_source source = event.data.u64 % SOURCE_KINDS;

    if (source == SOURCE_GATE) {
        admit(pool);
    } else if (source == SOURCE_JOB) {
        pool_job_serve(pool);
    } else if (worker && source == SOURCE_PROCESS) {
        children_take_end(pool, worker);
    } else if (worker && worker->connection == CONNECTED) {
        stream_flush(&worker->stream);
        watch_for_room(pool, worker);
        if (event.events & ~EPOLLOUT)
            pool_drain(pool, worker);
    }
}

static void review_cuts(struct pool *pool, double now)
{
    struct pool_worker *worker, *following;
    double next = INFINITY;

    DL_FOREACH_SAFE (pool->workers, worker, following)
        if (worker->connection == CUT_OFF && now >= worker->cut_at + CUT_SECONDS)
            pool_lose(pool, worker, "its connection broke");
        else if (worker->connection == CUT_OFF)
            next = fmin(next, worker->cut_at + CUT_SECONDS);
    pool->next_cut_review = next;
}

static int receive(struct carrier *carrier, double timeout, struct delivery *delivery)
{
    struct pool *pool = (struct pool *)carrier;
    struct epoll_event events[EVENTS_AT_ONCE];

    if (take_news(pool, delivery))
        return 1;

    int count = epoll_wait(pool->poller, events, EVENTS_AT_ONCE, (int)ceil(1000 * timeout));
    for (int i = 0; i < count; i++)
        serve(pool, events[i]);

    double now = clock_monotonic();
    if (now >= pool->next_cut_review)
        review_cuts(pool, now);
    return pool->has_lost_news ? error_no_memory(last_error()) : take_news(pool, delivery);
}

void pool_rearm(struct pool *pool, double due)
{
    doorbell_set(&pool->doorbell, pool->news ? 0 : fmin(due, pool->next_cut_review));
}

/* ---- Its beginning and end ---- */

/* Children that have been told to stop get the time to do so in good order. */
static void destroy(struct carrier *carrier)
{
    struct pool *pool = (struct pool *)carrier;
    double deadline = clock_monotonic() + CUT_SECONDS;
    struct delivery delivery = {0};

    pool_rest(pool);
    while ((pool->workers || pool->ending_job) && !pool->is_aborted && clock_monotonic() < deadline)
        if (receive(carrier, 0.1, &delivery) > 0)
            free(delivery.memory);
    pool_kill_workers(pool);
    pool_job_release(pool);
    while (take_news(pool, &delivery))
        free(delivery.memory);
    gate_destroy(pool->gate);
    doorbell_close(&pool->doorbell);
    file_close(pool->poller);
    array_release(&pool->by_peer);
    request_release(&pool->request);
    vagus_options_destroy(pool->options);
    pack_release(&pool->command);
    free(pool);
}

static int prepare(struct pool *pool, const char *const *argv, struct error *error)
{
    Pb__JobSpec *spec = &pool->request.spec;

    for (; *argv; argv++)
        string_list_add(&pool->command, *argv);
    if (pool->command.failed || !pool->options || array_extend(&pool->by_peer, 1) < 0)
        return error_no_memory(error);
    if ((pool->poller = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return error_system(error, "cannot watch sockets");
    if (options_apply(pool->options, &pool->request, error) < 0)
        return -1;
    pool->slots = spec->cpus > 0 ? spec->cpus : 1;
    pool->most_workers =
        spec->most_running > 0 ? spec->most_running
        : pool->socket[0]      ? UINT_MAX
                          : (unsigned)fmax(floor((double)local_job_usual_size() / pool->slots), 1);
    return pool->socket[0] ? pool_job_prepare(pool, error) : 0;
}

struct pool *pool_create(const char *socket, const char *const *argv,
                         const struct vagus_options *options, struct error *error)
{
    struct pool *pool = malloc(sizeof *pool);

    if (!pool) {
        error_no_memory(error);
        return NULL;
    }
    *pool = (struct pool){.carrier = {.size = 1,
                                      .survives_loss = true,
                                      .send = send_message,
                                      .send_parts = send_parts,
                                      .receive = receive,
                                      .destroy = destroy},
                          .options = options_copy(options),
                          .idle_seconds = USUAL_IDLE_SECONDS,
                          .poller = -1,
                          .doorbell = DOORBELL_CLOSED,
                          .next_cut_review = INFINITY};
    if (file_path(pool->socket, error, "%s", socket) == 0 && prepare(pool, argv, error) == 0)
        return pool;

    int cause = errno;
    destroy(&pool->carrier);
    errno = cause;
    return NULL;
}
