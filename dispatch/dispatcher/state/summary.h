/* Jobs and attempts as listings show them, in a form that the history can give too. */
#pragma once

#include "dispatcher/state/attempt.h"

enum { SUMMARY_COMMAND_SIZE = 4096 };

/* It points into the job and the arena. The command is cut after `most_command` bytes. A job that
 * has not ended lacks what only the plan knows: why it waits, and the time that is left. */
Pb__JobSummary *job_summarize(const struct job *job, size_t most_command, struct arena *arena);

struct attempt_row {
    uint64_t job;
    uint32_t number;
    const char *name, *user, *node;
    bool running, everywhere, may_rerun;
    bool has_curve; /* even if the record here lacks it */
    uint64_t memory_limit;
    struct record record; /* without its node, if the row is from the history */
};

struct attempt_row row_of_record(const struct job *job, const struct record *record);
struct attempt_row row_of_attempt(const struct attempt *attempt);

/* Chooses at most `most` attempts in two sweeps, the first of which only counts them. Notable ones,
 * which run or did not succeed, come first, and each kind is thinned evenly. */
struct sampler {
    size_t most;
    size_t total[2], seen[2]; /* by whether they are notable */
};

bool row_is_notable(const struct attempt_row *row);

/* In the second sweep. `weight` is how many of the counted attempts this one stands for. */
bool sampler_takes(struct sampler *sampler, bool notable, size_t weight);
