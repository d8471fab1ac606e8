/* The `alert` rules. Each watches every series or host that it matches: it fires once its condition
 * has held for its time, and clears when the condition no longer holds. */
#pragma once

#include "ganglia/view.h"
#include "grid/grid.h"

struct alerts;

/* `changed` is called whenever one fires or clears. */
struct alerts *alerts_create(struct event_base *base, const struct alert_config *rules,
                             void (*changed)(void *context), void *context);

/* Call it after grid_destroy. Nothing clears. */
void alerts_destroy(struct alerts *alerts);

/* As the grid's observer is told. */
void alerts_series_set(struct alerts *alerts, struct series *series, bool is_first);
void alerts_series_stale(struct alerts *alerts, const struct series *series);
void alerts_series_released(struct alerts *alerts, struct series *series);
void alerts_host_turned(struct alerts *alerts, struct host *host, bool up);
void alerts_host_released(struct alerts *alerts, struct host *host);

/* Visits those that are firing. */
void alerts_visit(const struct alerts *alerts, view_alert_visitor *visit, void *visitor);

/* Of an alert that was firing before a restart. It fires on, unannounced, once its host or series
 * is there. Until then only alerts_visit_recalled lists it, with its names and `since`. */
void alerts_recall(struct alerts *alerts, const struct view_alert *alert);
void alerts_visit_recalled(const struct alerts *alerts, view_alert_visitor *visit, void *visitor);
