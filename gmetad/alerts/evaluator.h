/* Works out which rules hold on a host. It keeps nothing for a host or a series: the terms that
 * select a metric are found once for each description, and all hosts share descriptions.
 *
 * A set of rules is an array of evaluator_set_words words, with a bit for each rule's index. */
#pragma once

#include "grid/grid.h"

struct evaluator;

/* What a rule says of one series, or of the host as a whole. */
struct verdict {
    const struct alert_config *rule;
    const char *metric;              /* empty if the rule names none */
    const struct metadata *metadata; /* may be NULL */
    double holds;                    /* 1, 0, or NaN for unknown */
    double value;
};

/* `config` must outlive it. `generation` must be positive, and greater than that of any earlier
 * evaluator. */
struct evaluator *evaluator_create(const struct config *config, uint64_t generation);
void evaluator_destroy(struct evaluator *evaluator);

size_t evaluator_set_words(const struct evaluator *evaluator);
const struct alert_config *evaluator_rule(const struct evaluator *evaluator, size_t index);

/* The set of rules that name the metric; NULL if there are none. */
const uint64_t *evaluator_rules_of(struct evaluator *evaluator, const struct metadata *metadata);

/* Finds the host's series for a set of rules. While it is `settling`, metrics that it lacks may
 * still be on their way. */
void evaluator_bind(struct evaluator *evaluator, const struct host *host, const uint64_t *rules,
                    bool is_settling);

/* Visits the verdicts of one of the bound rules. A host that lacks the rule's metrics has none. */
void evaluator_run(struct evaluator *evaluator, size_t index,
                   void (*visit)(void *context, const struct verdict *verdict), void *context);

/* Whether the rule has had a verdict. If not, `why` (which may be NULL) gets the cause. */
bool evaluator_has_matched(const struct evaluator *evaluator, size_t index, struct error *why);
