#include "history/shape.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void join_parts(struct curve *curve, size_t count, size_t steps)
{
    for (size_t at = 0; at < steps; at++) {
        struct aggregate aggregate = {.aggregation = curve->aggregation};
        double last = NAN;

        for (size_t i = 0; i < count; i++) {
            aggregate_add(&aggregate, curve[i].values[at]);
            last = isnan(curve[i].values[at]) ? last : curve[i].values[at];
        }
        curve->values[at] = curve->aggregation == AGGREGATE_NONE || isnan(last)
                                ? last
                                : aggregate_result(&aggregate);
    }
}

static bool is_blank(const struct curve *curve, size_t steps)
{
    for (size_t at = 0; at < steps; at++)
        if (!isnan(curve->values[at]))
            return false;
    return true;
}

/* A CPU report has plain means, each with a weighted one as its part. Where no weighted one has an
 * RRD, the hosts have never been seen to differ, and the plain means are exact. */
static int64_t last_unweighted(const struct chart *chart)
{
    bool is_uneven = chart->has_lower_grid;

    ARRAY_EACH (curve, &chart->curves)
        is_uneven |= curve->shows == SHOWS_MEAN && curve->is_part && curve->timing.count;
    for (size_t at = chart->timing.count; is_uneven && at-- > 0;) {
        bool has_plain = false, has_weighted = false;

        ARRAY_EACH (curve, &chart->curves)
            if (curve->shows == SHOWS_MEAN && !isnan(curve->values[at]))
                *(curve->is_part ? &has_weighted : &has_plain) = true;
        if (has_plain && (!has_weighted || chart->has_lower_grid))
            return timing_end_of(chart->timing, at);
    }
    return 0;
}

static void keep_shown(struct chart *chart)
{
    struct curve *curves = chart->curves.items;
    size_t kept = 0;

    for (size_t first = 0, count; first < chart->curves.count; first += count) {
        for (count = 1; first + count < chart->curves.count && curves[first + count].is_part;)
            count++;
        join_parts(&curves[first], count, chart->timing.count);
        for (size_t i = 1; i < count; i++)
            curve_release(&curves[first + i]);
        if (curves[first].optional && is_blank(&curves[first], chart->timing.count))
            curve_release(&curves[first]);
        else
            curves[kept++] = curves[first];
    }
    chart->curves.count = kept;
}

static int compare_curves(const void *a, const void *b)
{
    const struct curve *one = a, *other = b;
    int order = strverscmp(or_empty(one->cluster), or_empty(other->cluster));

    order = order ? order : strverscmp(or_empty(one->host), or_empty(other->host));
    return order ? order : strverscmp(one->label, other->label);
}

static bool is_elsewhere(const struct curve *one, const struct curve *other)
{
    return strcmp(or_empty(one->cluster), or_empty(other->cluster)) != 0;
}

/* Hosts of one name in two clusters. */
static int tell_namesakes_apart(struct chart *chart)
{
    ARRAY_EACH (curve, &chart->curves) {
        bool has_namesake = false;

        ARRAY_EACH (other, &chart->curves)
            has_namesake |= curve->host && other->host && strcmp(curve->host, other->host) == 0 &&
                            is_elsewhere(curve, other);
        if (has_namesake &&
            curve_set_text(&curve->label, "%s (%s)", curve->label, or_empty(curve->cluster)) < 0)
            return -1;
    }
    return 0;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void level_at_percentile(struct curve *curve, size_t steps)
{
    size_t known = 0;

    for (size_t at = 0; at < steps; at++)
        if (!isnan(curve->values[at]))
            curve->values[known++] = curve->values[at];
    if (!known)
        return;
    qsort(curve->values, known, sizeof *curve->values, compare_numbers);
    const double level = curve->values[lround(curve->percentile / 100 * (double)(known - 1))];
    for (size_t at = 0; at < steps; at++)
        curve->values[at] = level;
}

static double total_at(const struct chart *chart, size_t at)
{
    struct aggregate total = {.aggregation = AGGREGATE_SUM};

    ARRAY_EACH (curve, &chart->curves)
        if (curve->percentile == 0 && curve->values)
            aggregate_add(&total, curve->values[at]);
    return aggregate_result(&total);
}

static int scale_values(struct chart *chart)
{
    for (size_t at = 0; at < chart->timing.count; at++) {
        const double factor = chart->as_percent ? 100 / total_at(chart, at) : chart->scale;

        ARRAY_EACH (curve, &chart->curves)
            curve->values[at] *= factor;
    }
    ARRAY_EACH (curve, &chart->curves) {
        if (curve->percentile > 0)
            level_at_percentile(curve, chart->timing.count);
        /* Its metric's units no longer hold. */
        if ((chart->as_percent || chart->scale != 1) &&
            curve_set_text(&curve->units, "%s", chart->as_percent ? "%" : chart->units) < 0)
            return -1;
    }
    return 0;
}

const char *chart_common_units(const struct chart *chart)
{
    const char *units = "";

    ARRAY_EACH (curve, &chart->curves) {
        if (*units && *curve->units && strcmp(units, curve->units) != 0)
            return NULL;
        units = *units ? units : curve->units;
    }
    return units;
}

static int add_total(struct chart *chart)
{
    const struct curve total = {.label = chart->left_out ? "Total of these" : "Total",
                                .metric = "",
                                .units = or_empty(chart_common_units(chart)),
                                .color = 0x1d2433};
    double *values = reallocarray(NULL, chart->timing.count, sizeof *values);

    if (!values || chart_add(chart, &total, NULL) < 0) {
        free(values);
        return -1;
    }
    for (size_t at = 0; at < chart->timing.count; at++)
        values[at] = total_at(chart, at);
    chart->curves.items[chart->curves.count - 1].values = values;
    return 0;
}

static const char *place_name(const struct chart *chart, const struct curve *curve)
{
    if (curve->host || curve->cluster)
        return curve->host ? curve->host : curve->cluster;
    /* Ganglia's name for a grid that has none. */
    return strcmp(chart->grid_name, "unspecified") == 0 ? "All clusters" : chart->grid_name;
}

/* Curves of one place are next to each other. */
static void make_title(struct chart *chart)
{
    const struct curve *first = chart->curves.items;
    bool one_metric = true, one_cluster = true;
    size_t places = 1;

    for (const struct curve *curve = first + 1; curve < first + chart->curves.count; curve++) {
        one_metric &= strcmp(curve->metric, first->metric) == 0;
        one_cluster &= !is_elsewhere(curve, first);
        places += is_elsewhere(curve, curve - 1) ||
                  strcmp(or_empty(curve->host), or_empty(curve[-1].host)) != 0;
    }

    const char *subject = one_metric && chart->sorted ? first->metric : chart->subject;
    if (places == 1)
        snprintf(chart->title, sizeof chart->title, "%.250s %.250s", place_name(chart, first),
                 subject);
    else
        snprintf(chart->title, sizeof chart->title, "%.250s on %zu hosts%s%.250s", subject, places,
                 one_cluster ? " of " : "", one_cluster ? or_empty(first->cluster) : "");
}

int chart_shape(struct chart *chart)
{
    chart->unweighted_until = last_unweighted(chart);
    keep_shown(chart);
    if (!chart->curves.count)
        return 0;
    if (chart->derive)
        chart->derive(chart);
    if (chart->sorted)
        array_sort(&chart->curves, compare_curves);
    if (!*chart->title)
        make_title(chart);
    if (tell_namesakes_apart(chart) < 0 || scale_values(chart) < 0)
        return -1;
    return chart->with_total ? add_total(chart) : 0;
}
