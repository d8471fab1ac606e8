/* What the two halves of a plan share: plan.c reads the live model, and plan_disk.c the disk. */
#pragma once

#include "history/plan.h"
#include "select/selectors.h"
#include "select/stored.h"

enum { MOST_NAMED = 100 };

/* Its texts are the request's. */
struct plan {
    const struct api *api;
    const struct plan_parameters *names;
    struct request *request;
    struct chart *chart;

    char cluster[MODEL_NAME_SIZE];
    const char *unheard_cluster; /* as it was asked for, if it is not live */
    const char *hosts[MOST_NAMED];
    const char *metrics[MOST_NAMED];
    int host_count, metric_count;
    ARRAY(struct host_name) found; /* for each of `hosts`; empty names for one that is not live */
    bool any_host;                 /* that `host_pattern` takes */
    struct pattern *host_pattern;
    struct pattern *metric_pattern;
    struct selectors selectors;
    const char *report, *view, *item;

    struct pack left_out; /* cluster, host and metric of each live curve that did not fit */
    bool needs_disk;
    int failure_code;
    struct error failure;
};

/* Gives the curve its label, and adds it. */
int plan_add_curve(struct plan *plan, struct curve curve, const char *subject, struct error *error);

/* Of a report: the named host, else the cluster, else the grid. */
struct view_place plan_place(const struct plan *plan);

/* Adds what only the archive or a saved file knows. Blocks. */
int plan_search_disk(struct plan *plan, struct error *error);
