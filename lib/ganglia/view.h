/* What gmetad shows to the web module: its live state, its history and its drawing.
 *
 * Every function is called on the event loop and must not block it. What a function hands to a
 * callback is valid during that call only. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "ganglia/alerts.h"

struct metadata;
struct model;
struct pack;
struct series;

/* Where hosts differ in size, a percentage of CPU time such as cpu_user has a second summary,
 * weighted by each host's CPUs. Its name ends in this suffix. */
#define VIEW_WEIGHTED_SUFFIX ".by_cpu"

/* Where summaries and history belong. With no names it is our own grid. */
struct view_place {
    const char *cluster; /* a cluster, or a grid below ours */
    const char *host;    /* NULL for the summary */
};

/* A cluster, or a grid below ours, whose hosts are on the pages at its `url`. */
struct view_member {
    const char *name;
    bool is_grid;
    const char *url; /* may be empty */
    size_t hosts_up;
    size_t hosts_down;
};

struct view_sum {
    const struct metadata *metadata;
    double sum;
    size_t hosts;
    double mean; /* over the hosts; of a share of CPU time, over their CPUs */
};

/* One of gmetad's own figures. /metrics shows it as vagus_gmetad_NAME. */
struct view_figure {
    const char *name; /* [a-z_]+ in base units; a counter's ends in _total */
    const char *help;
    double value;
};

struct view_query {
    struct view_place place;
    const char *metric;
    int64_t start;
    int64_t end;
    unsigned points; /* answer from the coarsest archive that gives this many, else the finest */
    bool maxima;     /* in place of averages, where the archive keeps them */
};

/* Value i covers the `step` seconds that end at start + (i + 1) * step, and is NaN for a gap.
 * The span need not be the query's. A series without history has a count of 0. */
struct view_history {
    int64_t start;
    int64_t step;
    size_t count;
    const double *values; /* of a summary: the sums */
    const double *hosts;  /* of a summary: how many hosts each sum has; else NULL */
};

struct view_curve {
    const char *label;
    uint32_t color; /* 0xRRGGBB */
    bool stacked;   /* an area on top of the stacked curves before it; else a line */
    const double *values;
};

/* Its texts are users' own. The curves are timed as a view_history is. */
struct view_graph {
    const char *title;
    const char *units;
    unsigned width;
    unsigned height;
    double lowest; /* of the value axis; NaN to fit the curves */
    double highest;
    bool binary; /* k is 1024 */
    bool hides_legend;
    int64_t start;
    int64_t step;
    size_t count;
    const struct view_curve *curves;
    size_t curve_count;
};

/* What has an RRD, live or not. These block, and the web module calls them off the loop. */
struct view_archive {
    char root[PATH_MAX];
    bool lower_case_hosts;

    /* Adds to a string list the metrics of a host, the hosts of a cluster, or the clusters. */
    int (*list)(const struct view_archive *archive, struct view_place place, struct pack *names,
                struct error *error);
    /* When the series' file was last changed; -1 if it has none. */
    int64_t (*written)(const struct view_archive *archive, struct view_place place,
                       const char *metric);
};

typedef void view_member_visitor(void *visitor, const struct view_member *member);
typedef void view_sum_visitor(void *visitor, const struct view_sum *sum);
typedef void view_alert_visitor(void *visitor, const struct view_alert *alert);
typedef void view_rule_visitor(void *visitor, const struct view_rule *rule);
typedef void view_figure_visitor(void *visitor, const struct view_figure *figure);
typedef void view_problem_visitor(void *visitor, const char *message);

/* Either `history` or `failure` is NULL. */
typedef void view_fetched(void *context, const struct view_history *history, const char *failure);

/* Takes over `answer`. If that is NULL, `code` is an errno and `failure` says why. */
typedef void view_answered(void *context, json_t *answer, int code, const char *failure);

struct view {
    void *context;
    const char *grid_name;
    const struct model *model;          /* the clusters whose hosts we know */
    const struct view_archive *archive; /* NULL if nothing is stored */

    /* Of a counter, from its last two readings; NaN if it is not known. */
    double (*rate)(const struct series *series);

    void (*each_member)(void *context, view_member_visitor *visit, void *visitor);
    /* `member` NULL is our own grid. */
    void (*each_sum)(void *context, const char *member, view_sum_visitor *visit, void *visitor);
    void (*each_alert)(void *context, view_alert_visitor *visit, void *visitor);
    void (*each_rule)(void *context, view_rule_visitor *visit, void *visitor);
    /* {annotations, total, dropped_before}, the newest first; NULL for lack of memory. */
    json_t *(*list_annotations)(void *context, const struct annotation_query *query);
    void (*each_figure)(void *context, view_figure_visitor *visit, void *visitor);
    /* What is wrong now, as a sentence each: a full disk, a source that does not answer. */
    void (*each_problem)(void *context, view_problem_visitor *visit, void *visitor);

    /* History, with what is not yet written, and the last minutes as finely as they arrived.
     * On success `done` is called exactly once, before or after the return, with a failure if
     * gmetad stops first. `query` need not outlive the call. The web module caps how many are out.
     */
    int (*fetch)(void *context, const struct view_query *query, view_fetched *done,
                 void *done_context);

    /* Puts a query of docs/protocols.md to what is known of Slurm's jobs; NULL if they are not
     * followed. On success `done` is called exactly once, later. */
    int (*ask_slurm)(void *context, json_t *question, view_answered *done, void *done_context);

    /* Unlike the others this blocks, so the web module calls it off the loop, one call at a time.
     * Returns a PNG for the caller to free. */
    void *(*draw)(const struct view_graph *graph, size_t *size, struct error *error);
};
