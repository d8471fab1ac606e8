#include "grid/summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ganglia/model/roster.h"
#include "ganglia/view.h"

enum { MOST_TALLIES = 1 << 18 };

static void free_tally(struct summary *summary, struct tally *tally)
{
    store_release(tally->backlog);
    store_release(tally->weighted_backlog);
    descriptions_release(summary->descriptions, tally->metadata);
    free(tally);
}

void summary_release(struct summary *summary)
{
    struct tally *tally;

    for (size_t at = 0; (tally = roster_next(&summary->tallies, &at));)
        free_tally(summary, tally);
    free(summary->tallies.entries);
    summary->tallies = (struct roster){0};
}

/* A sum belongs to no one host. */
static const struct metadata *describe(struct summary *summary, const struct metadata *metadata)
{
    struct extra extras[METADATA_MOST_EXTRAS];
    struct metadata general = *metadata;

    general.extras = extras;
    general.extra_count = 0;
    for (size_t i = 0; i < metadata->extra_count; i++)
        if (!starts_with(metadata->extras[i].name, "SPOOF_"))
            extras[general.extra_count++] = metadata->extras[i];
    return descriptions_acquire(summary->descriptions, &general);
}

static bool is_cpu_share(const char *metric)
{
    static const char *const shares[] = {"cpu_user", "cpu_system", "cpu_nice",
                                         "cpu_wio",  "cpu_steal",  "cpu_idle"};

    for (size_t i = 0; i < sizeof shares / sizeof *shares; i++)
        if (strcmp(metric, shares[i]) == 0)
            return true;
    return false;
}

struct tally *summary_tally(struct summary *summary, const struct metadata *metadata)
{
    bool found;
    size_t position = roster_position(&summary->tallies, metadata->name, &found);

    if (found)
        return summary->tallies.entries[position].item;
    if (summary->tallies.count == MOST_TALLIES || !*metadata->name ||
        strlen(metadata->name) >= MODEL_NAME_SIZE)
        return NULL;

    struct tally *tally = calloc(1, sizeof *tally);
    if (!tally || !(tally->metadata = describe(summary, metadata))) {
        free(tally);
        return NULL;
    }
    tally->is_cpu_share = is_cpu_share(metadata->name);
    if (roster_insert(&summary->tallies, position, tally->metadata->name, tally) < 0) {
        free_tally(summary, tally);
        return NULL;
    }
    return tally;
}

static void add_sums(struct sums *sums, const struct sums *part)
{
    if (isfinite(sums->sum + part->sum)) {
        sums->sum += part->sum;
        sums->hosts += part->hosts;
    }
    if (isfinite(sums->level + part->level)) {
        sums->level += part->level;
        sums->level_hosts += part->level_hosts;
    }
}

void tally_add(struct tally *tally, double value, double level, uint32_t hosts)
{
    add_sums(&tally->round,
             &(struct sums){.sum = value, .hosts = hosts, .level_hosts = hosts, .level = level});
}

void tally_weigh(struct tally *tally, double value, double cpus)
{
    struct sums *sums = &tally->round;
    const double weight = cpus >= 1 ? round(cpus) : 1;

    if (tally->is_cpu_share && weight <= UINT32_MAX - sums->cpus &&
        isfinite(sums->weighted + value * weight)) {
        sums->weighted += value * weight;
        sums->cpus += (uint32_t)weight;
    }
}

double sums_mean(const struct sums *sums)
{
    return sums->cpus > 0 ? sums->weighted / sums->cpus : sums->sum / sums->hosts;
}

void summary_begin_round(struct summary *summary)
{
    struct tally *tally;

    for (size_t at = 0; (tally = roster_next(&summary->tallies, &at));)
        tally->round = (struct sums){0};
}

void summary_add_summary(struct summary *summary, const struct summary *part)
{
    const struct tally *theirs, *cpus = roster_find(&part->tallies, "cpu_num");

    for (size_t at = 0; (theirs = summary_next(part, &at));) {
        struct tally *ours = summary_tally(summary, theirs->metadata);
        const struct sums *sums = &theirs->published;

        if (!ours)
            continue;
        add_sums(&ours->round, sums);
        /* A lower grid reports only its sums, so its hosts are assumed to be alike. */
        tally_weigh(ours, sums_mean(sums),
                    sums->cpus > 0 ? sums->cpus
                                   : fmax(cpus ? cpus->published.sum : 0, sums->hosts));
    }
}

void summary_derive_rates(struct summary *summary, double seconds)
{
    struct tally *tally;

    for (size_t at = 0; (tally = roster_next(&summary->tallies, &at));) {
        struct sums *round = &tally->round;
        double rise = round->sum - tally->published.sum;

        if (!metadata_is_total(tally->metadata))
            continue;

        bool is_known = seconds > 0 && round->hosts == tally->published.hosts &&
                        (rise >= 0 || tally->metadata->slope == SLOPE_DERIVATIVE);
        round->level = is_known ? rise / seconds : 0;
        round->level_hosts = is_known ? round->hosts : 0;
    }
}

void summary_publish(struct summary *summary)
{
    struct roster *tallies = &summary->tallies;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < tallies->count; i++) {
        struct tally *tally = tallies->entries[i].item;

        tally->published = tally->round;
        if (tally->published.hosts > 0 || tally->holders > 0)
            tallies->entries[kept++] = tallies->entries[i];
        else
            free_tally(summary, tally);
    }
    tallies->count = kept;
}

/* The weighted mean is stored only once it has differed from the plain mean, so a cluster of equal
 * hosts has only Ganglia's files. */
static void store_weighted(struct tally *tally, struct store *store, const char *member,
                           uint32_t time, uint32_t step)
{
    const struct sums *sums = &tally->published;
    char metric[MODEL_NAME_SIZE];
    const struct series_name name = {.cluster = member, .metric = metric};

    if (!tally->weighted_backlog && fabs(sums_mean(sums) - sums->sum / sums->hosts) < 1e-6)
        return;
    snprintf(metric, sizeof metric, "%s" VIEW_WEIGHTED_SUFFIX, tally->metadata->name);
    if (store_hold(store, &tally->weighted_backlog, &name, SERIES_SUMMARY, step) == 0)
        store_add(store, tally->weighted_backlog,
                  &(struct sample){sums->weighted, time, sums->cpus});
}

void summary_store(struct summary *summary, struct store *store, const char *member, uint32_t time,
                   uint32_t step)
{
    struct tally *tally;

    for (size_t at = 0; store && (tally = roster_next(&summary->tallies, &at));) {
        const struct series_name name = {.cluster = member, .metric = tally->metadata->name};
        const struct sums *sums = &tally->published;

        if (sums->level_hosts == 0)
            continue;
        if (store_hold(store, &tally->backlog, &name, SERIES_SUMMARY, step) == 0)
            store_add(store, tally->backlog,
                      &(struct sample){sums->level, time, sums->level_hosts});
        if (sums->cpus > 0)
            store_weighted(tally, store, member, time, step);
    }
}

const struct tally *summary_next(const struct summary *summary, size_t *at)
{
    const struct tally *tally;

    do
        tally = roster_next(&summary->tallies, at);
    while (tally && tally->published.hosts == 0);
    return tally;
}
