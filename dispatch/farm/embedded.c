/* A farm's carrier over the embedded runtime. */
#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "calls/request.h"
#include "farm/carrier.h"
#include "farm/pool/member.h"
#include "keeper/keeper.h"

enum { NO_PEER = -1 };

struct embedded {
    struct carrier carrier;
    struct vagus_group *group;
    bool owns_job;
    ARRAY(uint32_t) members; /* by peer; NO_MEMBER for a recruit that has not come up */
    ARRAY(int) peers;        /* by member */
    size_t departures_taken, recruits_taken; /* of the engine's news, in bytes */
    int given_up; /* peers before this one have been looked at since the coordinator was lost */
};

static int peer_of(const struct embedded *embedded, uint32_t member)
{
    return member < embedded->peers.count ? embedded->peers.items[member] : NO_PEER;
}

static int add_peer(struct embedded *embedded)
{
    if (array_push(&embedded->members, NO_MEMBER) < 0)
        return error_no_memory(last_error());
    return (int)embedded->members.count - 1;
}

static int bind_peer(struct embedded *embedded, int peer, uint32_t member)
{
    while (embedded->peers.count <= member)
        if (array_push(&embedded->peers, NO_PEER) < 0)
            return error_no_memory(last_error());
    embedded->peers.items[member] = peer;
    embedded->members.items[peer] = member;
    return 0;
}

static int send_message(struct carrier *carrier, int peer, const void *data, size_t size)
{
    struct embedded *embedded = (struct embedded *)carrier;
    struct vagus_group *group = embedded->group;
    struct vagus_request request;

    if (carrier->rank == 0) {
        struct envelope envelope = {embedded->members.items[peer], group->context, TAG_FARM,
                                    VAGUS_BYTE, size};

        transfer_post(group->engine, envelope, data);
    } else {
        request_start(&request, group, true, peer, TAG_FARM, data, size, VAGUS_BYTE);
        request_await(&request, deadline_after(VAGUS_FOREVER));
    }
    return 0;
}

/* A recruit's first message may be here before the coordinator has said who it is. */
static bool take_message(struct embedded *embedded, struct delivery *delivery)
{
    struct engine *engine = embedded->group->engine;

    for (struct message *message = engine->inbox; message; message = message->next) {
        const struct envelope *envelope = &message->envelope;
        int peer = peer_of(embedded, envelope->member);

        if (envelope->context == embedded->group->context && envelope->tag == TAG_FARM &&
            peer != NO_PEER) {
            inbox_remove(engine, message);
            *delivery =
                (struct delivery){peer, DELIVERY_MESSAGE, message->data, envelope->size, message};
            return true;
        }
    }
    return false;
}

static struct unpack news_after(const struct pack *news, size_t taken)
{
    return unpack_from(news->size > taken ? news->data + taken : NULL, news->size - taken);
}

static void note_gone(struct embedded *embedded, int peer, struct delivery *delivery)
{
    struct vagus_group *group = embedded->group;
    uint32_t member = embedded->members.items[peer];
    bool left = member != NO_MEMBER && group->engine->peers.items[member]->fate == FATE_LEFT;

    *delivery = (struct delivery){.peer = peer, .kind = left ? DELIVERY_LEFT : DELIVERY_LOST};
    if (embedded->carrier.rank == 0 && member != NO_MEMBER)
        engine_tell(group->engine, RANK_EXCUSE, member);
    else if (peer == 0)
        fail_as_gone(group, member);
}

/* The coordinator names a recruit before it tells of its end, so answers are taken first. */
static int take_recruits(struct embedded *embedded, struct delivery *delivery)
{
    struct engine *engine = embedded->group->engine;
    int peers = (int)embedded->members.count;

    for (struct unpack news = news_after(&engine->recruits, embedded->recruits_taken);
         embedded->owns_job && news.left > 0;) {
        int peer = (int)unpack_u32(&news);
        uint32_t member = unpack_u32(&news);

        embedded->recruits_taken = engine->recruits.size - news.left;
        if (peer < embedded->carrier.size || peer >= peers)
            continue;
        if (member == NO_MEMBER || !engine_peer(engine, member)) {
            note_gone(embedded, peer, delivery);
            return 1;
        }
        if (bind_peer(embedded, peer, member) < 0)
            return -1;
    }
    return 0;
}

/* With the coordinator gone, no recruit that is still awaited will come. */
static bool give_up_recruit(struct embedded *embedded, struct delivery *delivery)
{
    int peers = (int)embedded->members.count;

    for (; embedded->group->engine->cut_off && embedded->given_up < peers; embedded->given_up++)
        if (embedded->members.items[embedded->given_up] == NO_MEMBER) {
            note_gone(embedded, embedded->given_up++, delivery);
            return true;
        }
    return false;
}

static bool take_departure(struct embedded *embedded, struct delivery *delivery)
{
    const struct pack *departures = &embedded->group->engine->departures;

    for (struct unpack news = news_after(departures, embedded->departures_taken); news.left > 0;) {
        int peer = peer_of(embedded, unpack_u32(&news));

        embedded->departures_taken = departures->size - news.left;
        if (peer != NO_PEER) {
            note_gone(embedded, peer, delivery);
            return true;
        }
    }
    return give_up_recruit(embedded, delivery);
}

static int receive(struct carrier *carrier, double timeout, struct delivery *delivery)
{
    struct embedded *embedded = (struct embedded *)carrier;
    struct vagus_group *group = embedded->group;
    struct peer *likely = carrier->rank > 0 ? group->members[0].peer : NULL;
    double deadline = deadline_after(timeout);

    for (bool in_time = true;; in_time = engine_progress(group->engine, likely, deadline)) {
        int status = take_recruits(embedded, delivery);

        if (status != 0)
            return status;
        if (take_message(embedded, delivery) || take_departure(embedded, delivery))
            return 1;
        if (!in_time)
            return 0;
    }
}

static int recruit(struct carrier *carrier, const char *node, bool takes_slot)
{
    struct embedded *embedded = (struct embedded *)carrier;
    int peer = add_peer(embedded);

    if (peer < 0)
        return -1;

    struct pack *body = engine_begin(embedded->group->engine, RANK_RECRUIT);
    pack_u32(body, peer);
    pack_u32(body, embedded->group->context);
    pack_string(body, node);
    pack_u8(body, takes_slot);
    engine_end(embedded->group->engine);
    return peer;
}

static void leave_group(struct vagus_group *group, bool owns_job)
{
    if (owns_job)
        vagus_finalize(group);
    else
        vagus_group_free(group);
}

static void destroy(struct carrier *carrier)
{
    struct embedded *embedded = (struct embedded *)carrier;

    leave_group(embedded->group, embedded->owns_job);
    array_release(&embedded->members);
    array_release(&embedded->peers);
    free(embedded);
}

/* Takes over the group, which may be the NULL of a failure. */
static struct vagus_farm *farm_of(struct vagus_group *group, bool owns_job)
{
    struct embedded *embedded = group ? malloc(sizeof *embedded) : NULL;

    if (!embedded) {
        if (group) {
            leave_group(group, owns_job);
            error_no_memory(last_error());
        }
        return NULL;
    }
    *embedded =
        (struct embedded){.carrier = {.rank = group->rank,
                                      .size = group->size,
                                      .on_cluster = keeper_is_on_cluster(group->engine->keeper),
                                      .survives_loss = true,
                                      .send = send_message,
                                      .receive = receive,
                                      .recruit = owns_job ? recruit : NULL,
                                      .destroy = destroy},
                          .group = group,
                          .owns_job = owns_job};
    for (int rank = 0; rank < group->size; rank++)
        if (add_peer(embedded) < 0 ||
            bind_peer(embedded, rank, group->members[rank].peer->member) < 0) {
            destroy(&embedded->carrier);
            return NULL;
        }
    return vagus_private_farm_create(&embedded->carrier);
}

struct vagus_farm *vagus_farm_create(unsigned flags)
{
    if (!member_is_wanted())
        return farm_of(vagus_init(flags), true);

    struct carrier *carrier = member_join(last_error());
    return carrier ? vagus_private_farm_create(carrier) : NULL;
}

struct vagus_farm *vagus_farm_over(struct vagus_group *group)
{
    return farm_of(vagus_group_shrink(group), false);
}
