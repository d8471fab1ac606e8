#include "policy/ranking.h"

int ranking_reserve(struct ranking *ranking, size_t nodes)
{
    return array_extend(&ranking->heap, nodes + 1) < 0 ? -1
                                                       : array_extend(&ranking->places, nodes + 1);
}

void ranking_release(struct ranking *ranking)
{
    array_release(&ranking->heap);
    array_release(&ranking->places);
    ranking->count = 0;
}

static bool beats(const struct ranked *one, const struct ranked *other)
{
    if (one->score != other->score)
        return one->score > other->score;
    if (one->tie != other->tie)
        return one->tie > other->tie;
    return one->node < other->node;
}

/* Returns 0 for a leaf. */
static size_t better_child(const struct ranking *ranking, size_t place)
{
    size_t child = 2 * place;

    if (child > ranking->count)
        return 0;
    return child + (child < ranking->count &&
                    beats(&ranking->heap.items[child + 1], &ranking->heap.items[child]));
}

static void put(struct ranking *ranking, size_t place, struct ranked entry)
{
    ranking->heap.items[place] = entry;
    ranking->places.items[entry.node] = place;
}

/* Moves the hole at `place` up or down to where `entry` belongs. */
static void settle(struct ranking *ranking, size_t place, struct ranked entry)
{
    size_t child;

    for (; place > 1 && beats(&entry, &ranking->heap.items[place / 2]); place /= 2)
        put(ranking, place, ranking->heap.items[place / 2]);
    for (; (child = better_child(ranking, place)) && beats(&ranking->heap.items[child], &entry);
         place = child)
        put(ranking, place, ranking->heap.items[child]);
    put(ranking, place, entry);
}

void ranking_set(struct ranking *ranking, size_t node, double score, double tie)
{
    size_t place = ranking->places.items[node] ? ranking->places.items[node] : ++ranking->count;

    settle(ranking, place, (struct ranked){score, tie, node});
}

void ranking_remove(struct ranking *ranking, size_t node)
{
    size_t place = ranking->places.items[node];

    if (place == 0)
        return;
    ranking->places.items[node] = 0;

    struct ranked last = ranking->heap.items[ranking->count--];
    if (place <= ranking->count)
        settle(ranking, place, last);
}

size_t ranking_best(const struct ranking *ranking, size_t except)
{
    if (ranking->count == 0)
        return RANKING_NONE;
    if (ranking->heap.items[1].node != except)
        return ranking->heap.items[1].node;

    size_t second = better_child(ranking, 1);
    return second ? ranking->heap.items[second].node : RANKING_NONE;
}

size_t ranking_search(const struct ranking *ranking, bool (*accepts)(void *context, size_t node),
                      void *context)
{
    const struct ranked *best = NULL;

    /* Depth first, and never below a node that was accepted or is no better than the best. */
    for (size_t place = 1; place > 0;) {
        const struct ranked *entry = place <= ranking->count ? &ranking->heap.items[place] : NULL;
        if (entry && (!best || beats(entry, best))) {
            if (!accepts(context, entry->node)) {
                place *= 2;
                continue;
            }
            best = entry;
        }
        while (place % 2 == 1)
            place /= 2;
        place += place > 0;
    }
    return best ? best->node : RANKING_NONE;
}
