/* Chooses among a host's series, and may combine them:
 *
 *     fan*                       by a shell pattern, on the name or the family
 *     fs_used{mount!="/boot*"}   and by labels, with shell patterns too
 *     max(gpu_temp)              sum, max, min, avg or count */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "ganglia/datagram/labels.h"

enum aggregation {
    AGGREGATE_NONE,
    AGGREGATE_SUM,
    AGGREGATE_MAX,
    AGGREGATE_MIN,
    AGGREGATE_AVG,
    AGGREGATE_COUNT,
};

enum { SELECTOR_MOST_BYTES = 1024 };

struct label_matcher {
    const char *key;
    const char *pattern; /* a label that a series lacks counts as empty */
    bool negated;
};

/* One allocation, for free(). */
struct selector {
    enum aggregation aggregation;
    const char *name;
    struct label_matcher matchers[METRIC_MOST_LABELS];
    size_t matcher_count;
    char text[]; /* as it was given */
};

/* All that comes before the labels is the name, spaces included. */
struct selector *selector_parse(const char *text, struct error *error);

/* Whether the text has labels or an aggregation, and so is more than a name or a pattern. */
bool selector_is_meant(const char *text);

/* The length of the {...} at `text`, whose quotes may hold anything; 0 if it is not closed. */
size_t selector_labels_length(const char *text);

/* AGGREGATE_NONE unless those bytes name one. */
enum aggregation aggregation_named(const char *word, size_t length);

bool selector_matches(const struct selector *selector, const struct metadata *metadata);

/* Set `aggregation`, zero the rest, and add each value. NaN is left out. */
struct aggregate {
    enum aggregation aggregation;
    size_t count;
    double value;
};

void aggregate_add(struct aggregate *aggregate, double value);

/* NaN if there were no values, but for a count. Without an aggregation, NaN unless there was one.
 */
double aggregate_result(const struct aggregate *aggregate);
