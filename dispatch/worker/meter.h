/* Has one task sampled, off the loop: often while it is young, and never at more than a small cost.
 * It also keeps the task's clock, which stands still during a pause. */
#pragma once

#include "worker/orphans.h"
#include "worker/usage.h"

struct meter;

/* `is_news` is set if the head should hear of the sample. The handler may destroy the meter. */
typedef void meter_handler(void *context, bool is_news);

/* The clock starts now. `group` may be NULL. */
struct meter *meter_create(struct worker *worker, struct group *group, bool is_auto,
                           meter_handler *sampled, void *context);
void meter_destroy(struct meter *meter);

/* Begins to sample, once the first process has started. `first` is 0 if it is reaped already. */
void meter_follow(struct meter *meter, pid_t first, struct orphans *orphans,
                  const struct tree *tree);

/* Samples as soon as its cost allows. */
void meter_hurry(struct meter *meter);

void meter_take_remains(struct meter *meter, const struct remains *remains, bool is_first);

void meter_set_paused(struct meter *meter, bool paused);
double meter_seconds(const struct meter *meter);

struct usage *meter_usage(struct meter *meter);
