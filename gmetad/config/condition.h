/* When an alert fires:
 *
 *     METRIC COMPARISON NUMBER [for DURATION] [on HOST] [in CLUSTER]
 *     down [for DURATION] [on HOST] [in CLUSTER]
 *
 * The names are shell patterns, in which '?' can stand for a space. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct condition {
    const char *metric; /* NULL for a host that is down */
    const char *host;
    const char *cluster;
    bool below, equal, above; /* where a value meets it */
    double threshold;
    double seconds;
};

/* Cuts `text` into the parts that `condition` points to. */
int condition_parse(char *text, struct condition *condition, struct error *error);

bool condition_is_met(const struct condition *condition, double value);
