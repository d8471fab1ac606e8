/* The jobs that ran on a node in a period: those in the history, and then those in the state. */
#include "dispatcher/clients/query.h"

static void read_history(struct sql *sql, void *context)
{
    struct query *query = context;

    history_add_stays(sql, query_text(query, "node"), query_number(query, "from", 0),
                      query_number(query, "to", 0), &query->stays);
}

static void add_job(struct query *query, const struct job *job, const struct node *node)
{
    double from = query_number(query, "from", 0), to = query_number(query, "to", 0);
    struct stays *stays = &query->stays;
    const char *user = job->user->name;

    stays_remove(stays, job->id); /* it may be in both for a moment */
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        double end = attempt->start + (job->state->now - attempt->since);

        if (attempt->node == node && attempt->stage != ATTEMPT_SENT_AHEAD && end >= from &&
            attempt->start <= to)
            stays_name(stays, stays_add(stays, job->id, attempt->start, end), job->name, user);
    }
    for (size_t i = job->tasks.records.count; i-- > 0;) {
        const struct record *record = &job->tasks.records.items[i];
        double end = record->start + record->seconds;

        if (record->node == node && end >= from && record->start <= to)
            stays_name(stays, stays_add(stays, job->id, record->start, end), job->name, user);
    }
}

static json_t *answer(struct query *query)
{
    const struct node *node = nodes_find(query->state, query_text(query, "node"));
    const struct job_index *indexes[] = {&query->state->jobs.running, &query->state->jobs.ended};

    query->stays.most = SIZE_MAX;
    for (size_t i = 0; node && i < sizeof indexes / sizeof(struct job_index *); i++)
        ARRAY_EACH (entry, &indexes[i]->entries)
            if (entry->job && tallies_find(&entry->job->tallies, node))
                add_job(query, entry->job, node);
    return stays_describe(&query->stays);
}

json_t *list_stays(struct query *query)
{
    query->stays = stays_of_period(query_number(query, "from", 0), query_number(query, "to", 0));
    return query_read_history(query, read_history, answer);
}
