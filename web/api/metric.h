/* What several routes say about a metric. */
#pragma once

#include <jansson.h>

#include "ganglia/model/model.h"
#include "ganglia/view.h"

json_t *metric_describe(const struct metadata *metadata);
json_t *metric_labels(const struct metadata *metadata);

/* Its host is down, or it has missed several of its own intervals. A constant has none. */
bool metric_is_stale(const struct series *series, double now);

/* What a chart would show now, and its units: the value, or a counter's rate. */
double metric_level(const struct view *view, const struct series *series);
const char *metric_level_units(const struct metadata *metadata, char units[MODEL_NAME_SIZE]);
