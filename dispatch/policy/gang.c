#include "policy/gang.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "policy/ranking.h"

/* Ranks may run at this fraction of the best speed if that puts them on fewer nodes. */
static const double TOLERANCE = 0.95;

static double rate_with(const struct policy_node *node, unsigned ranks, double cpus)
{
    struct policy_node filled = *node;

    /* Unlike tasks, ranks beyond the slots all run at once. */
    filled.slots = (unsigned)fmax(node->slots, ceil(node->busy_cpus + ranks * cpus));
    return weight_next_rate(&filled, ranks * cpus);
}

/* Gives each rank the best place left, and returns the rate of the last. */
static double best_worst_rate(struct ranking *ranking, const struct policy_node *nodes,
                              size_t count, unsigned ranks, double cpus, unsigned *placed)
{
    double rate = 1;

    for (size_t i = 0; i < count; i++)
        if (nodes[i].allowed && nodes[i].room > 0)
            ranking_set(ranking, i, rate_with(&nodes[i], 1, cpus), 0);
    for (unsigned rank = 0; rank < ranks; rank++) {
        size_t best = ranking_best(ranking, RANKING_NONE);

        if (best == RANKING_NONE) {
            errno = EAGAIN;
            return -1;
        }
        rate = rate_with(&nodes[best], ++placed[best], cpus);
        if (placed[best] < nodes[best].room)
            ranking_set(ranking, best, rate_with(&nodes[best], placed[best] + 1, cpus), 0);
        else
            ranking_remove(ranking, best);
    }
    return rate;
}

static unsigned ranks_at_rate(const struct policy_node *node, unsigned most, double cpus,
                              double rate)
{
    unsigned ranks = 0;

    while (node->allowed && ranks < most && ranks < node->room &&
           rate_with(node, ranks + 1, cpus) >= rate)
        ranks++;
    return ranks;
}

/* Fills the nodes that hold the most ranks at `lowest_rate` first. */
static double pack_ranks(struct ranking *ranking, const struct policy_node *nodes, size_t count,
                         unsigned ranks, double cpus, double lowest_rate, unsigned *placed)
{
    double worst = INFINITY;

    for (size_t i = 0; i < count; i++)
        ranking_set(ranking, i, ranks_at_rate(&nodes[i], ranks, cpus, lowest_rate),
                    rate_with(&nodes[i], 1, cpus));
    while (ranks > 0) {
        size_t best = ranking_best(ranking, RANKING_NONE);

        placed[best] = ranks_at_rate(&nodes[best], ranks, cpus, lowest_rate);
        ranks -= placed[best];
        worst = fmin(worst, rate_with(&nodes[best], placed[best], cpus));
        ranking_remove(ranking, best);
    }
    return worst;
}

double gang_place(const struct policy_node *nodes, size_t count, unsigned ranks, double cpus,
                  unsigned *placed)
{
    struct ranking ranking = {0};
    double rate = -1;

    memset(placed, 0, count * sizeof *placed);
    if (ranking_reserve(&ranking, count) == 0)
        rate = best_worst_rate(&ranking, nodes, count, ranks, cpus, placed);
    memset(placed, 0, count * sizeof *placed);
    if (rate > 0)
        rate = pack_ranks(&ranking, nodes, count, ranks, cpus, rate * TOLERANCE, placed);
    ranking_release(&ranking);
    return rate;
}
