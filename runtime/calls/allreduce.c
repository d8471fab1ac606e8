/* Allreduce, among the largest power of two of the ranks. Each further rank hands its input to one
 * of those, and gets the result back from it.
 *
 * Few items go by recursive doubling, in which partners exchange all that they have at each step.
 * Many go by recursive halving (Rabenseifner's algorithm), which takes twice the steps but sends
 * each item about twice in all. Both combine the same values in the same order, with the lower
 * rank's on the left, so every rank gets the same bits either way.
 *
 * Ranks of release 0.1 know only doubling, so a group's first allreduce uses that, and finds out
 * whether all can halve. A rank that has heard of none that cannot says so ahead of each message,
 * with an empty one that an old rank never looks at. */
#include <stdlib.h>
#include <string.h>

#include "calls/reduce.h"

enum {
    FEWEST_BYTES_TO_HALVE = 64 << 10,
    /* A multiple of every item's size, and of a value with its location. */
    CUT_ALIGNMENT = 64,
};

struct allreduce {
    struct reduction *reduction;
    struct collective *collective;
    int rank, ranks;    /* `ranks` is the power of two */
    const uint8_t *own; /* this rank's values so far: the input at first, and then the result */
    uint8_t *result, *incoming;
    bool all_can_halve; /* as far as this rank has heard */
};

struct span {
    size_t start, size;
};

static struct envelope notice_for(const struct vagus_group *group, int rank)
{
    return (struct envelope){group->members[rank].peer->member, group->context,
                             .tag = TAG_CAN_HALVE};
}

static bool take_notice(const struct vagus_group *group, int from)
{
    struct envelope wanted = notice_for(group, from);
    struct message *notice = inbox_find(group->engine, &wanted);

    if (!notice)
        return false;
    inbox_remove(group->engine, notice);
    free(notice);
    return true;
}

/* Sends all of this rank's values, and receives as many. Either rank may be VAGUS_NULL_RANK. */
static void exchange_whole(struct allreduce *all, int to, int from, void *in, size_t size)
{
    const struct vagus_group *group = all->collective->group;
    bool asking = group->halving == HALVING_UNKNOWN;

    if (asking && all->all_can_halve && to != VAGUS_NULL_RANK)
        transfer_post(group->engine, notice_for(group, to), NULL);
    collective_exchange(all->collective, to, all->own, size, from, in, size);
    if (asking && from != VAGUS_NULL_RANK && !take_notice(group, from))
        all->all_can_halve = false;
}

/* Combines what has come from the partner with that span of this rank's values. */
static void combine_with(struct allreduce *all, int partner, struct span span)
{
    const uint8_t *own = all->own + span.start;
    bool is_lower = all->rank < partner;

    reduction_combine(all->reduction, all->result + span.start, is_lower ? own : all->incoming,
                      is_lower ? all->incoming : own, span.size);
    all->own = all->result;
}

static void double_up(struct allreduce *all, size_t size)
{
    for (int step = 1; step < all->ranks; step *= 2) {
        int partner = all->rank ^ step;

        exchange_whole(all, partner, partner, all->incoming, size);
        combine_with(all, partner, (struct span){0, size});
    }
}

/* The lower part is the larger. With equal parts, a partner that passed half the count would not be
 * found out. */
static void cut(struct span whole, struct span *lower, struct span *upper)
{
    size_t size = (whole.size / 2 / CUT_ALIGNMENT + 1) * CUT_ALIGNMENT;

    *lower = (struct span){whole.start, size < whole.size ? size : whole.size};
    *upper = (struct span){whole.start + lower->size, whole.size - lower->size};
}

/* At each step a rank gives half of its span to its partner, and reduces the other half. In the end
 * it has the result for a small span, and the steps are retraced to gather the others. */
static void halve(struct allreduce *all, size_t size)
{
    struct span kept[MOST_CHILDREN], given[MOST_CHILDREN], span = {0, size};
    int level = 0;

    for (; 1 << level < all->ranks; span = kept[level++]) {
        int partner = all->rank ^ 1 << level;

        if (all->rank < partner)
            cut(span, &kept[level], &given[level]);
        else
            cut(span, &given[level], &kept[level]);
        collective_exchange(all->collective, partner, all->own + given[level].start,
                            given[level].size, partner, all->incoming, kept[level].size);
        combine_with(all, partner, kept[level]);
    }
    while (level-- > 0) {
        int partner = all->rank ^ 1 << level;

        collective_exchange(all->collective, partner, all->result + kept[level].start,
                            kept[level].size, partner, all->result + given[level].start,
                            given[level].size);
    }
}

/* `client` is the further rank that this one stands in for, or VAGUS_NULL_RANK. */
static void take_part(struct allreduce *all, int client, size_t size)
{
    all->incoming = collective_allocate(all->collective, size);
    if (!all->incoming)
        return;
    if (client != VAGUS_NULL_RANK) {
        exchange_whole(all, VAGUS_NULL_RANK, client, all->incoming, size);
        combine_with(all, client, (struct span){0, size});
    }
    if (all->collective->group->halving == HALVING_ON && size >= FEWEST_BYTES_TO_HALVE)
        halve(all, size);
    else
        double_up(all, size);
    exchange_whole(all, client, VAGUS_NULL_RANK, NULL, size);
    free(all->incoming);
}

void reduce_to_all(struct reduction *reduction, const void *input, void *result)
{
    struct collective *collective = &reduction->collective;
    struct vagus_group *group = collective->group;
    struct allreduce all = {reduction,    collective,       group->rank,          .ranks = 1,
                            .own = input, .result = result, .all_can_halve = true};
    uint8_t nothing;

    collective_size(collective, input, reduction->count);

    size_t size = collective_size(collective, result, reduction->count);
    if (collective->failed)
        return;
    if (size == 0)
        all.own = all.result = &nothing; /* the caller's may be NULL */
    while (2 * all.ranks <= group->size)
        all.ranks *= 2;
    if (input != result && (group->size == 1 || buffers_overlap(input, size, result, size)))
        all.own = memmove(all.result, all.own, size);
    if (all.rank < all.ranks) {
        int client = all.rank + all.ranks;

        take_part(&all, client < group->size ? client : VAGUS_NULL_RANK, size);
    } else {
        exchange_whole(&all, all.rank - all.ranks, VAGUS_NULL_RANK, NULL, size);
        exchange_whole(&all, VAGUS_NULL_RANK, all.rank - all.ranks, result, size);
    }
    if (group->halving == HALVING_UNKNOWN)
        group->halving = all.all_can_halve ? HALVING_ON : HALVING_OFF;
}
