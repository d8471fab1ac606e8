/* All the attempts of a job, filtered and in order, a page at a time. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"

enum { USUAL_ON_PAGE = 50, MOST_ON_PAGE = 1000, LONGEST_ARGUMENTS = 256 };

enum order { BY_TROUBLE, BY_TASK, BY_SECONDS, BY_CORES, BY_MEMORY, BY_GPU, ORDERS };

struct candidate {
    double key; /* the lowest comes first */
    uint32_t index;
    double start;
    const struct record *record;   /* or NULL */
    const struct attempt *attempt; /* likewise */
};

/* Keeps the first `wanted` in order without sorting all, since a job may have millions. */
struct ranking {
    enum order order;
    int state; /* enum attempt_state, ATTEMPT_STATES for none, or -1 for any */
    const char *node;
    size_t wanted;

    ARRAY(struct candidate) best;
    bool is_full; /* the first `wanted` of `best` are in order */
    bool failed;
    size_t counts[ATTEMPT_STATES], total;
};

static int by_key(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static double key_of(enum order order, const struct record *record, enum attempt_state state)
{
    double measure = order == BY_SECONDS  ? record->seconds
                     : order == BY_CORES  ? record_cores(record)
                     : order == BY_MEMORY ? record_memory(record)
                     : order == BY_GPU    ? record_gpus(record)
                                          : 0;

    return order == BY_TROUBLE ? (double)state : isnan(measure) ? INFINITY : -measure;
}

static void trim(struct ranking *ranking)
{
    array_sort(&ranking->best, by_key);
    ranking->is_full = ranking->best.count >= ranking->wanted;
    if (ranking->is_full)
        ranking->best.count = ranking->wanted;
}

static void offer(struct ranking *ranking, const struct record *record,
                  const struct attempt *attempt)
{
    enum attempt_state state = attempt ? STATE_RUNNING : record_shown_end(record).state;

    if (ranking->node[0] && (!record->node || strcmp(record->node->name, ranking->node) != 0))
        return;
    ranking->counts[state]++;
    if (ranking->state >= 0 && ranking->state != (int)state)
        return;
    ranking->total++;

    struct candidate added = {key_of(ranking->order, record, state), record->index, record->start,
                              attempt ? NULL : record, attempt};
    if (ranking->wanted == 0 ||
        (ranking->is_full && by_key(&added, &ranking->best.items[ranking->wanted - 1]) > 0))
        return;
    ranking->failed |= array_push(&ranking->best, added) < 0;
    if (ranking->best.count >= 2 * ranking->wanted)
        trim(ranking);
}

static struct ranking ranking_of(const struct query *query)
{
    static const char *const orders[ORDERS] = {"trouble", "task",   "seconds",
                                               "cores",   "memory", "gpu"};
    const char *state = query_text(query, "state");
    struct ranking ranking = {.state = state[0] ? 0 : -1, .node = query_text(query, "node")};

    for (enum order order = 0; order < ORDERS; order++)
        if (strcmp(query_text(query, "order"), orders[order]) == 0)
            ranking.order = order;
    while (state[0] && ranking.state < ATTEMPT_STATES &&
           strcmp(state, attempt_state_name(ranking.state)) != 0)
        ranking.state++;
    return ranking;
}

static json_t *describe_counts(const struct ranking *ranking)
{
    json_t *counts = json_object();

    for (enum attempt_state state = 0; state < ATTEMPT_STATES; state++)
        if (ranking->counts[state] > 0)
            counts = json_merge(counts, json_pack("{s:I}", attempt_state_name(state),
                                                  (json_int_t)ranking->counts[state]));
    return counts;
}

json_t *list_attempts(struct query *query)
{
    const struct job *job = query->job;
    struct ranking ranking = ranking_of(query);
    size_t offset = query_whole(query, "offset", 0, UINT32_MAX), curves = 0;

    ranking.wanted = offset + query_whole(query, "limit", USUAL_ON_PAGE, MOST_ON_PAGE);
    ARRAY_EACH (record, &job->tasks.records)
        offer(&ranking, record, NULL);
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        struct attempt_row row = row_of_attempt(attempt);

        if (attempt->stage != ATTEMPT_SENT_AHEAD)
            offer(&ranking, &row.record, attempt);
    }
    trim(&ranking);

    json_t *page = ranking.failed ? NULL : json_array();
    for (size_t i = offset; i < ranking.best.count; i++) {
        const struct candidate *each = &ranking.best.items[i];
        struct attempt_row row =
            each->attempt ? row_of_attempt(each->attempt) : row_of_record(job, each->record);

        json_append(&page, json_merge(describe_attempt(&row, &curves),
                                      describe_arguments(query, each->index, LONGEST_ARGUMENTS)));
    }
    array_release(&ranking.best);
    return json_pack("{s:o, s:I, s:o}", "attempts", page, "total", (json_int_t)ranking.total,
                     "counts", describe_counts(&ranking));
}
