/* What Ganglia says about a metric, apart from its value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum metric_type {
    METRIC_STRING,
    METRIC_INT8,
    METRIC_UINT8,
    METRIC_INT16,
    METRIC_UINT16,
    METRIC_INT32,
    METRIC_UINT32,
    METRIC_FLOAT,
    METRIC_DOUBLE,
    METRIC_TIMESTAMP,
};

/* Numbered as on the wire. */
enum metric_slope {
    SLOPE_ZERO,
    SLOPE_POSITIVE,
    SLOPE_NEGATIVE,
    SLOPE_BOTH,
    SLOPE_UNSPECIFIED,
    SLOPE_DERIVATIVE,
};

enum { METADATA_MOST_EXTRAS = 32 };

/* GROUP, TITLE, DESC and the like. Names may repeat. */
struct extra {
    const char *name;
    const char *value;
};

/* No string is NULL. */
struct metadata {
    const char *name;
    const char *units;
    enum metric_type type;
    enum metric_slope slope;
    uint32_t tmax; /* seconds between values, at most */
    uint32_t dmax; /* seconds without a value until it expires; 0 for never */
    size_t extra_count;
    const struct extra *extras; /* in wire order, which gmond's XML reverses */
};

/* The first extra of that name that is not empty, or "". */
const char *metadata_extra(const struct metadata *metadata, const char *name);

/* Whether the metric is a running total, of which the rate is what counts. */
static inline bool metadata_is_total(const struct metadata *metadata)
{
    return metadata->slope == SLOPE_POSITIVE || metadata->slope == SLOPE_DERIVATIVE;
}

const char *metric_type_name(enum metric_type type);
const char *metric_slope_name(enum metric_slope slope);

/* Both ignore case, and return -1 for a name that Ganglia does not have. */
int metric_type_parse(const char *name, enum metric_type *type);
int metric_slope_parse(const char *name, enum metric_slope *slope);
