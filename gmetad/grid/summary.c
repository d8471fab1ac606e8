#include "grid/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ganglia/model/roster.h"

enum { MOST_TALLIES = 1 << 18 };

static void free_tally(struct summary *summary, struct tally *tally)
{
    store_release(tally->backlog);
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
        if (strncmp(metadata->extras[i].name, "SPOOF_", strlen("SPOOF_")) != 0)
            extras[general.extra_count++] = metadata->extras[i];
    return descriptions_acquire(summary->descriptions, &general);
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
    add_sums(&tally->round, &(struct sums){value, hosts, hosts, level});
}

void summary_begin_round(struct summary *summary)
{
    struct tally *tally;

    for (size_t at = 0; (tally = roster_next(&summary->tallies, &at));)
        tally->round = (struct sums){0};
}

void summary_add_summary(struct summary *summary, const struct summary *part)
{
    const struct tally *theirs;

    for (size_t at = 0; (theirs = summary_next(part, &at));) {
        struct tally *ours = summary_tally(summary, theirs->metadata);

        if (ours)
            add_sums(&ours->round, &theirs->published);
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
