/* Which curves a request asks for: a report or some metrics, of a summary, of named hosts, or of
 * whatever matches a pattern. */
#pragma once

#include "api/routes.h"
#include "history/chart.h"
#include "select/lookup.h"

struct plan_parameters {
    struct place_parameters place;
    const char *metric;
    const char *metric_pattern;
    const char *report;
    const char *reports; /* its values, for CPU, load, memory and network */
};

/* Fills the chart and answers with it. Takes it over, even when it fails. */
int plan_answer(const struct api *api, struct request *request, const struct plan_parameters *names,
                struct chart *chart, struct error *error);
