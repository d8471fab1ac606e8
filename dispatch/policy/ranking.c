#include "policy/ranking.h"

#include <stdbool.h>

#include "policy/grow.h"

struct ranked {
    double score, tie;
    size_t node;
};

int ranking_reserve(struct ranking *ranking, size_t nodes)
{
    struct ranked *heap = grow(ranking->heap, &ranking->heap_capacity, nodes + 1, sizeof *heap);
    if (!heap)
        return -1;
    ranking->heap = heap;

    size_t *places = grow(ranking->places, &ranking->places_capacity, nodes + 1, sizeof *places);
    if (!places)
        return -1;
    ranking->places = places;
    return 0;
}

void ranking_release(struct ranking *ranking)
{
    free(ranking->heap);
    free(ranking->places);
    *ranking = (struct ranking){0};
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
    return child +
           (child < ranking->count && beats(&ranking->heap[child + 1], &ranking->heap[child]));
}

static void put(struct ranking *ranking, size_t place, struct ranked entry)
{
    ranking->heap[place] = entry;
    ranking->places[entry.node] = place;
}

/* Moves the hole at `place` up or down to where `entry` belongs. */
static void settle(struct ranking *ranking, size_t place, struct ranked entry)
{
    size_t child;

    for (; place > 1 && beats(&entry, &ranking->heap[place / 2]); place /= 2)
        put(ranking, place, ranking->heap[place / 2]);
    for (; (child = better_child(ranking, place)) && beats(&ranking->heap[child], &entry);
         place = child)
        put(ranking, place, ranking->heap[child]);
    put(ranking, place, entry);
}

void ranking_set(struct ranking *ranking, size_t node, double score, double tie)
{
    size_t place = ranking->places[node] ? ranking->places[node] : ++ranking->count;

    settle(ranking, place, (struct ranked){score, tie, node});
}

void ranking_remove(struct ranking *ranking, size_t node)
{
    size_t place = ranking->places[node];

    if (place == 0)
        return;
    ranking->places[node] = 0;

    struct ranked last = ranking->heap[ranking->count--];
    if (place <= ranking->count)
        settle(ranking, place, last);
}

size_t ranking_best(const struct ranking *ranking, size_t except)
{
    if (ranking->count == 0)
        return RANKING_NONE;
    if (ranking->heap[1].node != except)
        return ranking->heap[1].node;

    size_t second = better_child(ranking, 1);
    return second ? ranking->heap[second].node : RANKING_NONE;
}
