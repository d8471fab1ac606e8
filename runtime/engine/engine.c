/* A rank's beginning and end. */
#include "engine/engine.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/file.h"

struct error *last_error(void)
{
    static _Thread_local struct error error;

    return &error;
}

struct engine *engine_create(struct keeper_settings settings, struct error *error)
{
    struct engine *engine = calloc(1, sizeof *engine);
    struct epoll_event readable = {.events = EPOLLIN, .data.ptr = NULL};

    if (!engine) {
        error_no_memory(error);
        return NULL;
    }
    engine->self = NO_MEMBER;
    engine->to_keeper = CONNECTION_CLOSED;
    engine->poller = epoll_create1(EPOLL_CLOEXEC);
    if (engine->poller < 0)
        error_system(error, "cannot watch sockets");
    else
        engine->keeper = keeper_start(settings, &engine->to_keeper.socket, error);
    if (engine->keeper) {
        if (epoll_ctl(engine->poller, EPOLL_CTL_ADD, engine->to_keeper.socket, &readable) == 0)
            return engine;
        error_system(error, "cannot watch sockets");
    }
    engine_destroy(engine);
    return NULL;
}

/* A peer hangs up when it reads the farewell, which proves that it has all that came before. */
static void say_farewell(struct engine *engine)
{
    for (uint32_t member = 0; member < engine->peers.count; member++) {
        const struct peer *peer = engine->peers.items[member];

        if (peer && (peer->line == LINE_OPEN || peer->line == LINE_ASKED))
            transfer_post(engine, (struct envelope){member, .context = CONTEXT_FAREWELL}, NULL);
    }
    for (uint32_t member = 0; member < engine->peers.count; member++) {
        const struct peer *peer = engine->peers.items[member];

        while (peer && peer->outbox && peer->line != LINE_CLOSED)
            engine_progress(engine, NULL, INFINITY);
    }
    engine->leaving = true;
    while (engine->open_lines > 0)
        engine_progress(engine, NULL, INFINITY);
}

static void leave(struct engine *engine)
{
    say_farewell(engine);
    engine_begin(engine, RANK_LEAVE);
    engine_end(engine);
    while (!engine->cut_off)
        engine_progress(engine, NULL, INFINITY);
}

static void free_peer(struct engine *engine, struct peer *peer)
{
    line_close(engine, peer);
    while (peer->outbox)
        transfer_end_send(peer, peer->outbox, EHOSTDOWN);
    free(peer->node);
    free(peer);
}

void engine_destroy(struct engine *engine)
{
    int saved_errno = errno;

    engine->receives = NULL;
    if (engine->self != NO_MEMBER)
        leave(engine);
    if (engine->keeper) {
        engine->leaving = true;
        engine_begin(engine, KEEPER_STOP);
        engine_end(engine);
        while (!engine->to_keeper.broken) {
            connection_wait(&engine->to_keeper, NULL, 0, INFINITY);
            membership_read(engine);
        }
    }
    connection_close(&engine->to_keeper);
    keeper_destroy(engine->keeper);
    while (engine->groups)
        group_discard(engine->groups);
    while (engine->inbox) {
        struct message *message = engine->inbox;

        inbox_remove(engine, message);
        free(message);
    }
    for (uint32_t member = 0; member < engine->peers.count; member++)
        if (engine->peers.items[member])
            free_peer(engine, engine->peers.items[member]);
    array_release(&engine->peers);
    pack_release(&engine->departures);
    pack_release(&engine->recruits);
    file_close(engine->poller);
    free(engine);
    errno = saved_errno;
}

struct peer *engine_peer(struct engine *engine, uint32_t member)
{
    if (member >= RANKS_MOST_EVER || array_extend(&engine->peers, member + 1) < 0)
        return NULL;

    struct peer **peer = &engine->peers.items[member];
    if (!*peer && (*peer = malloc(sizeof **peer)))
        **peer = (struct peer){.member = member, .socket = -1};
    return *peer;
}

struct pack *engine_begin(struct engine *engine, uint16_t type)
{
    return connection_begin(&engine->to_keeper, type);
}

/* The keeper always reads, so the wait for room is short. */
void engine_end(struct engine *engine)
{
    struct connection *connection = &engine->to_keeper;
    struct pollfd room = {.fd = connection->socket, .events = POLLOUT};

    connection_end(connection);
    while (!connection_flush(connection) && !connection->broken && !(room.revents & POLLHUP))
        poll(&room, 1, -1);
}

void engine_tell(struct engine *engine, uint16_t type, uint32_t number)
{
    pack_u32(engine_begin(engine, type), number);
    engine_end(engine);
}

struct vagus_group *engine_await_group(struct engine *engine, struct error *error)
{
    while (!engine->formed && !engine->refusal && !engine->cut_off)
        engine_progress(engine, NULL, INFINITY);

    struct vagus_group *group = engine->formed;
    if (!group)
        error_set(error, engine->refusal ? engine->refusal : ENOTCONN, "%s", engine->trouble.text);
    engine->formed = NULL;
    engine->refusal = 0;
    return group;
}
