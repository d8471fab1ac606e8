/* Curves over one span of time: listed (plan.h), fetched, put on common steps, and then written in
 * one of several formats. */
#pragma once

#include "ganglia/view.h"
#include "history/resample.h"

enum { MOST_CURVES = 100, MOST_POINTS = 10000 };

struct curve {
    /* The chart's own copies. */
    const char *label;
    const char *cluster; /* NULL for the grid */
    const char *host;    /* NULL for a summary */
    const char *metric;
    const char *units;
    uint32_t color;
    bool stacked;
    bool per_host; /* of a summary: the mean in place of the sum */

    double *values;

    /* Private. */
    struct chart *chart;
    struct timing timing;
    struct pack texts;
};

struct chart_format {
    /* Runs off the loop, once every curve has the chart's timing. */
    int (*write)(const struct chart *chart, struct reply *reply, struct error *error);
    bool slow;
};

struct chart {
    const struct view *view;
    const struct chart_format *format;
    struct span span;
    unsigned points;
    bool maxima;
    bool stacked;           /* the curves of metrics; a report has its own way */
    struct view_graph look; /* of a picture, but for its texts and curves */
    char title[512];
    char units[128];

    struct curve curves[MOST_CURVES];
    size_t curve_count;
    size_t matched; /* more than curve_count if some did not fit */
    /* Optional: turns what was fetched into what is shown. */
    void (*derive)(struct chart *chart);
    struct timing timing;

    /* Private. */
    struct request *request;
    size_t outstanding;
    int failure_code;
    struct error failure;
};

struct chart *chart_create(const struct view *view, const struct chart_format *format);
void chart_destroy(void *context);

/* Copies the texts of `curve`. One that does not fit is only counted. */
int chart_add(struct chart *chart, const struct curve *curve, struct error *error);

/* Takes over the chart, and ends the request. */
void chart_answer(struct chart *chart, struct request *request);
