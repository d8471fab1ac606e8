/* Groups. A new one is made when every living member of its parent has asked for it, so all get
 * the same answer whoever dies meanwhile. */
#include "control/ranks/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { MOST_GROUPS = 4096 };
static const char TOO_MANY_GROUPS[] = "a job may have 4096 groups; free some";

struct roll *forming_add_roll(struct coordinator *coordinator, uint32_t room)
{
    struct roll *roll = calloc(1, sizeof *roll + room * sizeof *roll->entries);

    if (!roll)
        return NULL;
    roll->context = coordinator->next_context++;
    DL_PREPEND(coordinator->rolls, roll);
    coordinator->roll_count++;
    return roll;
}

static void remove_roll(struct coordinator *coordinator, struct roll *roll)
{
    DL_DELETE(coordinator->rolls, roll);
    coordinator->roll_count--;
    free(roll->spawn.node);
    free(roll->spawn.command);
    free(roll);
}

struct roll *forming_find_roll(const struct coordinator *coordinator, uint32_t context)
{
    struct roll *roll;

    LL_SEARCH_SCALAR(coordinator->rolls, roll, context, context);
    return roll;
}

static struct member *member_at(struct coordinator *coordinator, const struct roll *roll,
                                uint32_t rank)
{
    return &coordinator->members[roll->entries[rank].member];
}

static struct roll_entry *entry_of(struct roll *roll, uint32_t member)
{
    for (uint32_t rank = 0; roll && rank < roll->size; rank++)
        if (roll->entries[rank].member == member)
            return &roll->entries[rank];
    return NULL;
}

static void announce(struct coordinator *coordinator, const struct roll *roll)
{
    for (uint32_t rank = 0; rank < roll->size; rank++) {
        enum group_origin newcomers = roll->veterans ? ORIGIN_SPAWN : ORIGIN_LAUNCH;

        if (rank == 0 || rank == roll->veterans) {
            struct pack *out = roster_begin(coordinator);

            pack_u32(out, roll->context);
            pack_u32(out, coordinator->epoch);
            pack_u8(out, rank < roll->veterans ? ORIGIN_FORM : newcomers);
            pack_u32(out, roll->size);
            for (uint32_t i = 0; i < roll->size; i++)
                pack_u32(out, roll->entries[i].member);
        }
        roster_send(coordinator, roll->entries[rank].member, RANK_GROUP);
    }
}

/* The first ranks of a job keep their numbers even if they die at once. Spawned ones that never
 * came up are left out. */
static void finish_gathering(struct coordinator *coordinator, struct roll *roll)
{
    for (uint32_t rank = roll->veterans; rank < roll->size; rank++)
        if (member_at(coordinator, roll, rank)->presence == EXPECTED)
            return;
    roll->gathering = false;
    if (roll->veterans == 0) {
        announce(coordinator, roll);
        return;
    }

    uint32_t kept = roll->veterans;
    for (uint32_t rank = kept; rank < roll->size; rank++)
        if (member_at(coordinator, roll, rank)->introduction.size > 0)
            roll->entries[kept++] = roll->entries[rank];
    roll->size = kept;
    if (kept > roll->veterans) {
        announce(coordinator, roll);
        return;
    }
    for (uint32_t rank = 0; rank < kept; rank++) {
        roll->entries[rank].released = true;
        roster_refuse(coordinator, roll->entries[rank].member, ECHILD,
                      "every spawned process ended before it called vagus_init");
    }
}

/* With `spare_shrinks`, those who wait to shrink the group go on waiting. */
static void refuse_wishes(struct coordinator *coordinator, const struct roll *parent,
                          bool spare_shrinks, int code, const char *message)
{
    for (uint32_t rank = 0; rank < parent->size; rank++) {
        struct wish *wish = &member_at(coordinator, parent, rank)->wish;

        if (wish->parent == parent && !(spare_shrinks && wish->kind == FORM_SHRINK)) {
            wish->parent = NULL;
            roster_refuse(coordinator, parent->entries[rank].member, code, message);
        }
    }
}

/* Makes the group of those who wish for `colour`. An insertion sort keeps equal keys in order. */
static struct roll *seat_wishers(struct coordinator *coordinator, const struct roll *parent,
                                 int32_t colour, uint32_t extra_room)
{
    struct roll *roll = forming_add_roll(coordinator, parent->size + extra_room);

    for (uint32_t rank = 0; roll && rank < parent->size; rank++) {
        struct wish *wish = &member_at(coordinator, parent, rank)->wish;

        if (wish->parent != parent || wish->colour != colour)
            continue;
        wish->parent = NULL;

        uint32_t place = roll->size++;
        for (; place > 0 && member_at(coordinator, roll, place - 1)->wish.key > wish->key; place--)
            roll->entries[place] = roll->entries[place - 1];
        roll->entries[place].member = parent->entries[rank].member;
        roll->veterans = roll->size;
    }
    if (!roll)
        refuse_wishes(coordinator, parent, false, ENOMEM, "the coordinator is out of memory");
    return roll;
}

static void grant_spawn(struct coordinator *coordinator, const struct roll *parent)
{
    struct rank_order order = {parent->spawn.command, parent->spawn.node, .takes_slot = true};
    struct error error;
    uint32_t started[RANKS_MOST_AT_ONCE];
    uint32_t count = 0;

    error_set(&error, EINVAL, "the count of ranks to spawn is out of range: 1 to %d",
              RANKS_MOST_AT_ONCE);
    while (count < parent->spawn.count && parent->spawn.count <= RANKS_MOST_AT_ONCE &&
           roster_start(coordinator, &order, &started[count], &error) == 0)
        count++;
    if (count == 0) {
        refuse_wishes(coordinator, parent, false, errno, error.text);
        return;
    }

    struct roll *roll = seat_wishers(coordinator, parent, 0, count);
    if (!roll)
        return;
    for (uint32_t i = 0; i < count; i++)
        roll->entries[roll->size++].member = started[i];
    roll->gathering = true;
}

static void grant_splits(struct coordinator *coordinator, const struct roll *parent)
{
    for (uint32_t rank = 0; rank < parent->size; rank++) {
        const struct wish *wish = &member_at(coordinator, parent, rank)->wish;
        struct roll *roll =
            wish->parent == parent ? seat_wishers(coordinator, parent, wish->colour, 0) : NULL;

        if (roll)
            announce(coordinator, roll);
        member_at(coordinator, parent, rank)->excused |= member_at(coordinator, parent, rank)->lost;
    }
}

static bool holds(struct coordinator *coordinator, const struct roll *roll, uint32_t rank)
{
    return member_at(coordinator, roll, rank)->presence == PRESENT && !roll->entries[rank].released;
}

/* May free `roll`, and adds new groups only before it in the list. */
static void review(struct coordinator *coordinator, struct roll *roll)
{
    uint32_t holders = 0;
    uint32_t wishes[FORM_SPAWN + 1] = {0};

    if (roll->gathering)
        finish_gathering(coordinator, roll);
    if (roll->gathering)
        return;
    for (uint32_t rank = 0; rank < roll->size; rank++) {
        const struct wish *wish = &member_at(coordinator, roll, rank)->wish;

        holders += holds(coordinator, roll, rank);
        wishes[wish->kind] += wish->parent == roll;
    }

    if (holders == 0) {
        remove_roll(coordinator, roll);
        return;
    }
    if (holders < roll->size || roll->broken) {
        refuse_wishes(coordinator, roll, true, EHOSTDOWN,
                      "the group is broken or a member is gone; call vagus_group_shrink");
        wishes[FORM_SPLIT] = wishes[FORM_SPAWN] = 0;
    }
    if (wishes[FORM_SPLIT] + wishes[FORM_SHRINK] + wishes[FORM_SPAWN] < holders)
        return;
    if (coordinator->roll_count >= MOST_GROUPS)
        refuse_wishes(coordinator, roll, false, EMFILE, TOO_MANY_GROUPS);
    else if (wishes[FORM_SPAWN] == holders)
        grant_spawn(coordinator, roll);
    else if (wishes[FORM_SPLIT] == holders || wishes[FORM_SHRINK] == holders)
        grant_splits(coordinator, roll);
    else
        refuse_wishes(coordinator, roll, false, EINVAL, "the group's ranks made different calls");
}

int forming_launch(struct coordinator *coordinator, uint32_t tasks)
{
    struct roll *roll = forming_add_roll(coordinator, tasks);

    if (!roll)
        return -1;
    for (; roll->size < tasks; roll->size++)
        roll->entries[roll->size].member = roll->size;
    roll->gathering = true;
    return 0;
}

static void note_spawn(struct roll *parent, struct unpack *body)
{
    free(parent->spawn.node);
    free(parent->spawn.command);
    parent->spawn.count = unpack_u32(body);
    parent->spawn.node = strdup(unpack_string(body));
    parent->spawn.command = strdup(unpack_string(body));
    body->failed |= !parent->spawn.node || !parent->spawn.command;
}

void forming_wish(struct coordinator *coordinator, uint32_t member, struct unpack *body)
{
    struct wish wish = {.parent = forming_find_roll(coordinator, unpack_u32(body))};
    const struct roll_entry *entry = entry_of(wish.parent, member);

    wish.kind = unpack_u8(body);
    wish.colour = (int32_t)unpack_u32(body);
    wish.key = (int32_t)unpack_u32(body);
    if (!entry || entry->released || wish.parent->gathering || wish.kind > FORM_SPAWN) {
        roster_refuse(coordinator, member, EINVAL, "no group can be made from this one");
        return;
    }
    if (wish.kind == FORM_SPAWN)
        wish.colour = 0;
    if (wish.kind == FORM_SPAWN && entry == wish.parent->entries)
        note_spawn(wish.parent, body);
    if (body->failed)
        return;
    coordinator->members[member].wish = wish;
    review(coordinator, wish.parent);
}

void forming_release(struct coordinator *coordinator, uint32_t member, uint32_t context)
{
    struct roll *roll = forming_find_roll(coordinator, context);
    struct roll_entry *entry = entry_of(roll, member);

    if (!entry)
        return;
    entry->released = true;
    coordinator->members[member].wish.parent = NULL;
    review(coordinator, roll);
}

void forming_break(struct coordinator *coordinator, uint32_t context)
{
    struct roll *roll = forming_find_roll(coordinator, context);

    if (!roll || roll->broken)
        return;
    roll->broken = true;
    pack_u32(roster_begin(coordinator), context);
    for (uint32_t rank = 0; rank < roll->size; rank++)
        roster_send(coordinator, roll->entries[rank].member, RANK_BROKEN);
    review(coordinator, roll);
}

void forming_review(struct coordinator *coordinator)
{
    struct roll *roll, *following;

    DL_FOREACH_SAFE (coordinator->rolls, roll, following)
        review(coordinator, roll);
}

void forming_clear(struct coordinator *coordinator)
{
    while (coordinator->rolls)
        remove_roll(coordinator, coordinator->rolls);
}
