/* Who is in the job and its groups, as the keeper and the coordinator tell it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "base/file.h"
#include "engine/engine.h"

int group_rank_of(const struct vagus_group *group, uint32_t member)
{
    if (member < (uint32_t)group->size && group->members[member].peer->member == member)
        return (int)member;
    for (int rank = 0; rank < group->size; rank++)
        if (group->members[rank].peer->member == member)
            return rank;
    return -1;
}

void group_discard(struct vagus_group *group)
{
    struct engine *engine = group->engine;
    struct message *message, *following;

    DL_FOREACH_SAFE (engine->inbox, message, following)
        if (message->envelope.context == group->context) {
            inbox_remove(engine, message);
            free(message);
        }
    DL_DELETE(engine->groups, group);
    free(group);
}

static void count_fate(struct vagus_group *group, enum fate fate)
{
    group->gone += fate != FATE_ALIVE;
    group->unreported += fate == FATE_LOST;
    group->broken |= fate == FATE_LOST;
}

void membership_note_gone(struct engine *engine, struct peer *peer, enum fate fate, const char *why)
{
    struct vagus_group *group;

    if (peer->fate != FATE_ALIVE)
        return;
    peer->fate = fate;
    snprintf(peer->why, sizeof peer->why, "%s", why);
    line_close(engine, peer);
    while (peer->outbox)
        transfer_end_send(peer, peer->outbox, EHOSTDOWN);
    DL_FOREACH (engine->groups, group)
        if (group_rank_of(group, peer->member) >= 0)
            count_fate(group, fate);
    pack_u32(&engine->departures, peer->member);
}

/* Open connections keep working, so that a job can outlive its dispatcher. But a rank that the
 * coordinator has expelled closes them all, since the others have gone on without it. */
static void cut_off(struct engine *engine, bool expelled, const char *what, const char *why)
{
    struct error cause;

    error_set(&cause, ENOTCONN, "%s: %s", what, why);
    if (!engine->cut_off && !engine->refusal)
        engine->trouble = cause;
    engine->cut_off = true;
    for (uint32_t member = 0; member < engine->peers.count; member++) {
        struct peer *peer = engine->peers.items[member];

        if (peer && member != engine->self && (expelled || peer->line != LINE_OPEN))
            membership_note_gone(
                engine, peer, expelled || peer->line == LINE_CLOSED ? FATE_LOST : FATE_UNREACHABLE,
                cause.text);
    }
}

static void take_gone(struct engine *engine, struct peer *peer, struct unpack *body)
{
    unpack_u32(body);

    bool lost = unpack_u8(body) != VAGUS_RANK_LEFT;
    const char *why = unpack_string(body);
    if (peer->member == engine->self) {
        cut_off(engine, true, "this rank is out of the job", why);
        return;
    }
    /* What has reached this machine still counts. */
    while (peer->line == LINE_OPEN && line_read(engine, peer))
        ;
    membership_note_gone(engine, peer, lost ? FATE_LOST : FATE_LEFT, why);
}

static void take_group(struct engine *engine, struct unpack *body)
{
    struct vagus_group head = {.engine = engine, .rank = -1, .timeout = VAGUS_FOREVER};

    head.context = unpack_u32(body);
    unpack_u32(body);
    head.origin = unpack_u8(body);

    size_t size = unpack_u32(body);
    struct vagus_group *group =
        size <= body->left ? calloc(1, sizeof *group + size * sizeof *group->members) : NULL;
    if (group)
        *group = head;
    for (struct peer *peer;
         group && (size_t)group->size < size && (peer = engine_peer(engine, unpack_u32(body)));) {
        if (peer->member == engine->self)
            group->rank = group->size;
        group->members[group->size++].peer = peer;
        count_fate(group, peer->fate);
    }
    if (!group || (size_t)group->size < size || group->rank < 0) {
        free(group);
        body->failed = true;
        return;
    }
    DL_APPEND(engine->groups, group);
    engine->formed = group;
}

static void take_broken(struct engine *engine, uint32_t context)
{
    struct vagus_group *group;

    LL_SEARCH_SCALAR(engine->groups, group, context, context);
    if (group)
        group->broken = true;
}

static void take_about_peer(struct engine *engine, uint16_t type, struct unpack *body)
{
    struct peer *peer = engine_peer(engine, unpack_u32(body));

    if (!peer) {
        body->failed = true;
    } else if (type == RANK_WELCOME) {
        engine->self = peer->member;
    } else if (type == RANK_GONE) {
        take_gone(engine, peer, body);
    } else if (type == KEEPER_CONNECTED) {
        int socket = (int)unpack_u32(body);

        line_open(engine, peer, socket, (int)unpack_u32(body));
    } else if (!peer->node) {
        peer->node = strdup(unpack_string(body));
    }
}

/* Of the dispatcher's own messages, only a refusal concerns a rank. */
static void take_message(struct engine *engine, const Pb__Frame *frame)
{
    if (!frame || frame->kind_case != PB__FRAME__KIND_REFUSED)
        return;
    engine->refusal = frame->refused->error;
    error_set(&engine->trouble, engine->refusal, "%s", frame->refused->text);
}

static void take_frame(struct engine *engine, uint16_t type, struct unpack *body)
{
    switch (type) {
    case RANK_WELCOME:
    case RANK_MEMBER:
    case RANK_GONE:
    case KEEPER_CONNECTED:
        take_about_peer(engine, type, body);
        break;
    case RANK_GROUP:
        take_group(engine, body);
        break;
    case RANK_REFUSED:
        engine->refusal = (int)unpack_u32(body);
        error_set(&engine->trouble, engine->refusal, "%s", unpack_string(body));
        break;
    case RANK_BROKEN:
        take_broken(engine, unpack_u32(body));
        break;
    case RANK_RECRUITED:
        pack_u32(&engine->recruits, unpack_u32(body));
        pack_u32(&engine->recruits, unpack_u32(body));
        break;
    case KEEPER_CUT_OFF:
        cut_off(engine, false, "lost the job's coordinator", unpack_string(body));
        break;
    default:
        take_message(engine, connection_read(&engine->to_keeper, type, body));
    }
}

void membership_read(struct engine *engine)
{
    struct connection *connection = &engine->to_keeper;
    struct unpack body;
    uint16_t type;

    connection_wait(connection, NULL, 0, 0);
    while (connection_next(connection, &type, &body)) {
        take_frame(engine, type, &body);
        if (body.failed)
            connection->broken = EPROTO;
    }
    if (connection->broken) {
        epoll_ctl(engine->poller, EPOLL_CTL_DEL, connection->socket, NULL);
        cut_off(engine, true, "cannot follow the job's coordinator", strerror(connection->broken));
    }
}
