/* Curves over one span of time: listed (plan.h), fetched, put on common steps, shaped (shape.h),
 * and then written in one of several formats. */
#pragma once

#include "base/array.h"
#include "ganglia/query/selector.h"
#include "ganglia/view.h"
#include "history/resample.h"

enum {
    MOST_CURVES = 2000,
    MOST_POINTS = 10000,
    MOST_CHART_POINTS = 2000000, /* of all its curves and their parts */
    MOST_FETCHES = 10000,
};

struct curve {
    /* The chart's own copies. */
    const char *label;
    const char *cluster; /* NULL for the grid */
    const char *host;    /* NULL for a summary */
    const char *metric;
    const char *source; /* the metric that is fetched, if it is another; else NULL */
    const char *units;  /* NULL until they are known */
    json_t *labels;     /* its metric's; NULL for none */

    uint32_t color; /* 0 for the next of the usual ones */
    bool stacked;
    bool optional;     /* it is left out if it has no value */
    bool unheard;      /* its metric is not in the live model */
    double percentile; /* unless 0, it becomes a level line at that percentile of its values */
    enum { SHOWS_SUM, SHOWS_MEAN, SHOWS_HOSTS } shows; /* of a summary */

    /* A part is not shown. It joins the last curve before it that is none, by that one's
     * aggregation. Without an aggregation it replaces that curve's values wherever it has some. */
    bool is_part;
    enum aggregation aggregation;

    double *values;

    /* Private. */
    struct chart *chart;
    struct timing timing;
};

struct chart_format {
    /* Runs off the loop, once every curve has the chart's timing. */
    int (*write)(const struct chart *chart, struct reply *reply, struct error *error);
    bool slow;
    bool is_whole; /* it has no way to say that curves were left out, so that is refused */
};

struct chart {
    const struct view *view;
    const struct chart_format *format;
    struct span span;
    unsigned points;
    size_t most_curves;
    bool maxima;
    bool stacked;           /* the curves of metrics; a report has its own way */
    bool sorted;            /* by their names, as people count */
    bool as_percent;        /* of the sum of all curves */
    bool with_total;        /* as one more curve */
    double scale;           /* a factor for every value */
    struct view_graph look; /* of a picture, but for its texts and curves */
    char title[600];        /* unless it is given, it is made from the places and the subject */
    char subject[256];
    char grid_name[256]; /* a copy, since a reload may replace it while a thread shapes the chart */
    char units[128];

    ARRAY(struct curve) curves;
    size_t left_out;          /* curves that did not fit */
    bool has_uncounted;       /* so `left_out` may be too low */
    bool has_lower_grid;      /* whose CPU shares come as means over hosts */
    int64_t unweighted_until; /* the last step at which CPU shares were such means, or 0 */
    /* Optional: turns what was fetched into what is shown. */
    void (*derive)(struct chart *chart);
    struct timing timing;

    /* Private. */
    size_t parts;
    struct request *request;
    size_t outstanding;
    int failure_code;
    struct error failure;
};

struct chart *chart_create(const struct view *view, const struct chart_format *format);
void chart_destroy(void *context);

/* Whether one more curve fits, that takes so many fetches. One that does not is counted, and no
 * later one fits. */
bool chart_admit(struct chart *chart, size_t fetches);

/* Copies the texts of `curve`, and takes over its labels. */
int chart_add(struct chart *chart, const struct curve *curve, struct error *error);

/* Replaces one of the texts of a curve in a chart. */
int curve_set_text(const char **text, const char *format, ...) PRINTF_LIKE(2);
void curve_release(struct curve *curve);

/* Takes over the chart, and ends the request. */
void chart_answer(struct chart *chart, struct request *request);
