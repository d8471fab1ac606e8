/* The collection groups: when each metric is read, and when it is sent.
 *
 * All groups keep to one grid of times, so that those that fall due together cost one wake-up, and
 * one read of each source. */
#pragma once

#include "config/config.h"
#include "metric/metric.h"
#include "send/announcer.h"

struct schedule;

/* `config` and `announcer` must outlive it. */
struct schedule *schedule_create(struct event_base *base, const struct config *config,
                                 struct announcer *announcer, struct error *error);
void schedule_destroy(struct schedule *schedule);

/* Takes the metrics that the groups name, and reads them soon. The source and its metrics must stay
 * as they are until it is removed. One with families reads at once, if it is wanted at all. */
int schedule_add_source(struct schedule *schedule, struct source *source);
void schedule_remove_source(struct schedule *schedule, struct source *source);

/* Logs each name in a group that no source has had. */
void schedule_warn_of_unknown(const struct schedule *schedule);

/* Visits each metric of each group. */
typedef void schedule_visitor(void *context, const struct collection_group *group,
                              const struct metric_description *description,
                              const struct reading *reading);
void schedule_visit(const struct schedule *schedule, schedule_visitor *visit, void *context);
