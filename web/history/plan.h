/* Which curves a request asks for: a report or some metrics, of a summary, of named hosts, or of
 * whatever matches a pattern. What is not in the live model is then looked for on the disk. */
#pragma once

#include "api/routes.h"
#include "history/chart.h"
#include "select/lookup.h"

/* The names of a route's parameters; "" for one that it does not have. */
struct plan_parameters {
    struct place_parameters place;
    const char *metric;
    const char *metric_pattern;
    const char *selector;
    const char *report;
    const char *view;
    const char *item;
    bool every_host;      /* even without a pattern */
    bool refuses_unknown; /* a metric that has no history, in place of an empty curve */
};

/* Fills the chart and answers with it. Takes it over, even when it fails. */
int plan_answer(const struct api *api, struct request *request, const struct plan_parameters *names,
                struct chart *chart, struct error *error);
