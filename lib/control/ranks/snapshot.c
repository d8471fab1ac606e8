/* All that a coordinator knows, as bytes for the journal: a version, its counters, each member,
 * each group from the oldest, and the members' wishes, which name groups. */
#include <stdlib.h>
#include <string.h>

#include "control/ranks/roster.h"

enum { VERSION = 1 };

static void save_member(const struct member *member, struct pack *out)
{
    pack_u8(out, member->presence);
    pack_u8(out, member->lost);
    pack_u8(out, member->excused);
    pack_bytes(out, member->introduction.data, member->introduction.size);
    pack_bytes(out, member->departure.data, member->departure.size);
    if (member->presence == DEPARTED)
        return;
    pack_u32(out, member->heard);
    pack_u32(out, member->told.first);
    pack_u32(out, member->told.end);
    pack_bytes(out, member->told.frames.data, member->told.frames.size);
    pack_u32(out, member->recruitment.recruiter);
    pack_u32(out, member->recruitment.ticket);
    pack_u32(out, member->recruitment.context);
    pack_u32(out, member->suspected ? member->suspect : NO_MEMBER);
}

static void save_roll(const struct roll *roll, struct pack *out)
{
    pack_u32(out, roll->size);
    pack_u32(out, roll->context);
    pack_u8(out, roll->gathering);
    pack_u8(out, roll->broken);
    pack_u32(out, roll->veterans);
    pack_u32(out, roll->spawn.count);
    pack_string(out, roll->spawn.node);
    pack_string(out, roll->spawn.command);
    for (uint32_t rank = 0; rank < roll->size; rank++) {
        pack_u32(out, roll->entries[rank].member);
        pack_u8(out, roll->entries[rank].released);
    }
}

static void save_wish(const struct wish *wish, struct pack *out)
{
    pack_u32(out, wish->parent ? wish->parent->context : 0);
    if (!wish->parent)
        return;
    pack_u8(out, wish->kind);
    pack_u32(out, (uint32_t)wish->colour);
    pack_u32(out, (uint32_t)wish->key);
}

void coordinator_save(const struct coordinator *coordinator, struct pack *snapshot)
{
    const struct roll *roll = coordinator->rolls;

    pack_u32(snapshot, VERSION);
    pack_u32(snapshot, coordinator->member_count);
    pack_u32(snapshot, coordinator->roll_count);
    pack_u32(snapshot, coordinator->epoch);
    pack_u32(snapshot, coordinator->next_context);
    pack_raw(snapshot, coordinator->secret, sizeof coordinator->secret);
    for (uint32_t id = 0; id < coordinator->member_count; id++)
        save_member(&coordinator->members[id], snapshot);
    for (uint32_t i = 0; i < coordinator->roll_count; i++)
        save_roll(roll = roll->prev, snapshot); /* the first's is the last */
    for (uint32_t id = 0; id < coordinator->member_count; id++)
        save_wish(&coordinator->members[id].wish, snapshot);
}

static void load_bytes(struct unpack *in, struct pack *into)
{
    size_t size;
    const uint8_t *bytes = unpack_bytes(in, &size);

    if (size > 0)
        pack_raw(into, bytes, size);
    in->failed |= into->failed;
}

static void load_member(struct coordinator *coordinator, struct unpack *in, double patience)
{
    uint32_t id = coordinator->member_count++;
    struct member *member = &coordinator->members[id];

    *member = (struct member){
        .presence = unpack_u8(in), .patience = patience, .recruitment.recruiter = NO_MEMBER};
    member->resumes = member->presence == PRESENT;
    member->lost = unpack_u8(in);
    member->excused = unpack_u8(in);
    load_bytes(in, &member->introduction);
    load_bytes(in, &member->departure);
    if (member->presence == DEPARTED)
        return;
    member->heard = unpack_u32(in);
    member->told.first = unpack_u32(in);
    member->told.end = unpack_u32(in);
    load_bytes(in, &member->told.frames);
    member->recruitment.recruiter = unpack_u32(in);
    member->recruitment.ticket = unpack_u32(in);
    member->recruitment.context = unpack_u32(in);
    member->suspect = unpack_u32(in);
    member->suspected = member->suspect != NO_MEMBER;
    in->failed |= member->presence > DEPARTED || coordinator->living_count == RANKS_MOST_AT_ONCE;
    if (!in->failed && member->presence != ABSENT)
        coordinator->living[coordinator->living_count++] = id;
}

static void load_roll(struct coordinator *coordinator, struct unpack *in)
{
    uint32_t size = unpack_u32(in);
    struct roll *roll = size <= in->left ? forming_add_roll(coordinator, size) : NULL;

    if (!roll) {
        in->failed = true;
        return;
    }
    roll->context = unpack_u32(in);
    roll->gathering = unpack_u8(in);
    roll->broken = unpack_u8(in);
    roll->veterans = unpack_u32(in);
    roll->spawn.count = unpack_u32(in);
    roll->spawn.node = strdup(unpack_string(in));
    roll->spawn.command = strdup(unpack_string(in));
    in->failed |= roll->veterans > size || !roll->spawn.node || !roll->spawn.command;
    for (; roll->size < size; roll->size++) {
        roll->entries[roll->size].member = unpack_u32(in);
        roll->entries[roll->size].released = unpack_u8(in);
        in->failed |= roll->entries[roll->size].member >= coordinator->member_count;
    }
}

static void load_wish(const struct coordinator *coordinator, struct unpack *in, struct wish *wish)
{
    uint32_t context = unpack_u32(in);

    if (context == 0)
        return;
    wish->parent = forming_find_roll(coordinator, context);
    wish->kind = unpack_u8(in);
    wish->colour = (int32_t)unpack_u32(in);
    wish->key = (int32_t)unpack_u32(in);
    in->failed |= !wish->parent || wish->kind > FORM_SPAWN;
}

struct coordinator *coordinator_load(const struct coordinator_host *host, void *context,
                                     struct unpack snapshot, double patience)
{
    struct unpack *in = &snapshot;
    uint32_t version = unpack_u32(in), members = unpack_u32(in), rolls = unpack_u32(in);
    uint32_t epoch = unpack_u32(in), next_context = unpack_u32(in);
    const uint8_t *secret = unpack_raw(in, RANK_SECRET_SIZE);
    struct coordinator *coordinator =
        version == VERSION && secret && members > 0 && members <= in->left
            ? roster_create(host, context, members)
            : NULL;

    if (!coordinator)
        return NULL;
    coordinator_set_secret(coordinator, secret);
    while (coordinator->member_count < members && !in->failed)
        load_member(coordinator, in, patience);
    while (coordinator->roll_count < rolls && !in->failed)
        load_roll(coordinator, in);
    for (uint32_t id = 0; id < members && !in->failed; id++)
        load_wish(coordinator, in, &coordinator->members[id].wish);
    coordinator->epoch = epoch;
    coordinator->next_context = next_context;
    if (!in->failed)
        return coordinator;
    coordinator_destroy(coordinator);
    return NULL;
}
