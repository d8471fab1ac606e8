/* Sums of each metric over the hosts of a cluster or grid.
 *
 * A round adds to the tallies, perhaps over many turns of the loop, while readers still see the
 * round before it. Then it is published whole. */
#pragma once

#include "ganglia/model/descriptions.h"
#include "ganglia/model/model.h"
#include "store/store.h"

struct sums {
    double sum;
    uint32_t hosts;
    /* What is archived and drawn: the same for gauges, and the sum of the rates for totals. A sum
     * of totals would jump whenever a host came or went. */
    uint32_t level_hosts;
    double level;
    /* For a percentage of CPU time: the sum of each host's value times its CPUs, and the sum of
     * those CPUs. */
    double weighted;
    uint32_t cpus;
};

struct tally {
    const struct metadata *metadata; /* that of the first series in it */
    struct sums published;
    struct sums round;
    struct backlog *backlog;
    size_t holders;
    bool is_cpu_share;
    struct backlog *weighted_backlog;
};

/* Start it zeroed, but for `descriptions`. */
struct summary {
    struct descriptions *descriptions;
    struct roster tallies;
    uint32_t hosts_up;
    uint32_t hosts_down;
};

void summary_release(struct summary *summary);

/* Finds or adds. A tally without `holders` is removed at the end of a round that adds nothing to
 * it. */
struct tally *summary_tally(struct summary *summary, const struct metadata *metadata);

/* What is not finite is left out. */
void tally_add(struct tally *tally, double value, double level, uint32_t hosts);

/* Call it after tally_add, to weight the value by a number of CPUs. */
void tally_weigh(struct tally *tally, double value, double cpus);

/* Over the CPUs where those are known, else over the hosts. */
double sums_mean(const struct sums *sums);

void summary_begin_round(struct summary *summary);
void summary_add_summary(struct summary *summary, const struct summary *part);

/* For a round in which we know only the sums. A running total's level becomes its rate of increase
 * over the `seconds` since the last round, if both rounds had the same number of hosts. */
void summary_derive_rates(struct summary *summary, double seconds);

void summary_publish(struct summary *summary);

/* `member` is NULL for our own grid. */
void summary_store(struct summary *summary, struct store *store, const char *member, uint32_t time,
                   uint32_t step);

/* Walks the tallies that have hosts, as the model's `next` functions do. */
const struct tally *summary_next(const struct summary *summary, size_t *at);
