/* What several routes say about a metric. */
#pragma once

#include <jansson.h>

#include "ganglia/model/model.h"

json_t *metric_describe(const struct metadata *metadata);

/* Its host is down, or it has missed several of its own intervals. A constant has none. */
bool metric_is_stale(const struct series *series, double now);
