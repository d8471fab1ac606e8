/* A node's turns lie 1/weight apart on a virtual time line, and the earliest turn goes next. */
#include "policy/wrr.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "policy/ranking.h"

struct member {
    double weight;
    double next_turn;
    double wait; /* while out of the rotation: the part of a stride that it had left */
};

struct wrr {
    ARRAY(struct member) members;
    struct ranking turns;
    double time;
};

struct wrr *wrr_create(void)
{
    return calloc(1, sizeof(struct wrr));
}

void wrr_destroy(struct wrr *wrr)
{
    if (!wrr)
        return;
    ranking_release(&wrr->turns);
    array_release(&wrr->members);
    free(wrr);
}

/* Steps of the golden ratio spread first turns evenly, so equal weights do not come in a clump. */
static double first_wait(size_t node)
{
    return 0.25 + 0.5 * fmod(0.5 + (double)node * 0.6180339887498949, 1);
}

static int add_members(struct wrr *wrr, size_t count)
{
    if (array_reserve(&wrr->members, count) < 0 || ranking_reserve(&wrr->turns, count) < 0)
        return -1;
    for (size_t node = wrr->members.count; node < count; node++)
        wrr->members.items[wrr->members.count++] = (struct member){.wait = first_wait(node)};
    return 0;
}

int wrr_set_weight(struct wrr *wrr, size_t node, double weight)
{
    if (node >= wrr->members.count && add_members(wrr, node + 1) < 0)
        return -1;

    struct member *member = &wrr->members.items[node];
    if (weight == member->weight)
        return 0;
    if (member->weight > 0)
        member->wait = (member->next_turn - wrr->time) * member->weight;
    member->weight = weight;
    if (weight > 0) {
        member->next_turn = wrr->time + member->wait / weight;
        ranking_set(&wrr->turns, node, -member->next_turn, weight);
    } else {
        ranking_remove(&wrr->turns, node);
    }
    return 0;
}

int wrr_peek(const struct wrr *wrr, size_t *node)
{
    *node = ranking_best(&wrr->turns, RANKING_NONE);
    if (*node != RANKING_NONE)
        return 0;
    errno = EAGAIN;
    return -1;
}

int wrr_pick(struct wrr *wrr, size_t *node)
{
    if (wrr_peek(wrr, node) < 0)
        return -1;

    struct member *member = &wrr->members.items[*node];
    wrr->time = member->next_turn;
    member->next_turn += 1 / member->weight;
    ranking_set(&wrr->turns, *node, -member->next_turn, member->weight);
    return 0;
}
