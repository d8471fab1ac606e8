/* How a job's work was shared among nodes, and how evenly among its tasks. */
#include <math.h>

#include "base/json.h"
#include "control/job/spread.h"
#include "dispatcher/clients/query.h"

static json_t *describe_tally(const struct tally *tally)
{
    json_t *samples = json_array();

    ARRAY_EACH (sample, &tally->samples)
        json_append(&samples,
                    json_pack("[oooo]", json_of_number(sample->time), json_rounded(sample->weight),
                              json_rounded(sample->foreign), json_of_number(sample->used)));
    /* clang-format off */
    return json_pack("{s:s, s:i, s:i, s:i, s:o, s:o, s:o}",
                     "name", tally->node->name,
                     "slots", tally->slots,
                     "tasks", tally->tasks,
                     "failed", tally->failed_tasks,
                     "seconds", json_of_number(tally->seconds),
                     "task_seconds", json_of_number(tally->task_seconds / tally->tasks),
                     "samples", samples);
    /* clang-format on */
}

static json_t *describe_farm(const struct farm_counts *farm)
{
    json_t *shares = json_array();

    for (size_t i = 0; i < farm->latest->n_shares; i++) {
        const Pb__FarmShare *share = farm->latest->shares[i];

        json_append(&shares, json_pack("{s:o, s:I, s:o}", "name", json_of_text(share->node),
                                       "tasks", (json_int_t)share->tasks, "task_seconds",
                                       json_of_number(share->seconds / (double)share->tasks)));
    }
    return shares;
}

json_t *describe_shares(const struct job *job)
{
    json_t *nodes = json_array(), *passed_over = json_array();

    TALLIES_EACH (tally, &job->tallies) {
        if (tally->running > 0 || tally->seconds > 0)
            json_append(&nodes, describe_tally(tally));
        else if (tally_was_loaded(tally))
            json_append(&passed_over, describe_tally(tally));
    }
    return json_pack("{s:o, s:o, s:o}", "nodes", nodes, "passed_over", passed_over, "farm_shares",
                     job->farm ? describe_farm(job->farm) : json_null());
}

json_t *describe_spreads(const struct job *job)
{
    struct spread seconds = {0}, cores = {0}, memory = {0}, gpu = {0};

    ARRAY_EACH (record, &job->tasks.records) {
        if (!record_ran_through(record))
            continue;
        spread_add(&seconds, record->seconds);
        spread_add(&cores, record_cores(record));
        spread_add(&memory, record_memory(record));
        spread_add(&gpu, record_gpus(record));
    }
    return json_pack("{s:{s:o, s:o, s:o, s:o}}", "spread", "seconds", spread_describe(&seconds),
                     "cores", spread_describe(&cores), "memory", spread_describe(&memory), "gpu",
                     spread_describe(&gpu));
}
