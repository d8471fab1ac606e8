#include "history/picture.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "history/shape.h"

/* librrd reads a smaller number as a date. */
enum { EARLIEST_PICTURE = 10 * 365 * 86400 + 1 };

/* Too many for the palette go round the hues by the golden angle, so that neighbours differ most,
 * and through three lightnesses. */
static uint32_t usual_color(size_t place, size_t count)
{
    static const uint32_t palette[] = {0x2563d9, 0xe08a00, 0x2a9768, 0xc9508f,
                                       0x42b4f0, 0xa8400f, 0x572ca1, 0x80a0bf};
    static const double middles[] = {130, 165, 95};
    const double hue = (220 + 137.508 * (double)place) * M_PI / 180;
    uint32_t color = 0;

    if (count <= sizeof palette / sizeof *palette)
        return palette[place];
    for (int channel = 0; channel < 3; channel++)
        color =
            color << 8 | (uint32_t)(middles[place % 3] + 88 * cos(hue - channel * 2 * M_PI / 3));
    return color;
}

/* An axis would say "2 M" of kilobytes, which nobody reads as 2 GiB. */
static void count_in_bytes(const struct chart *chart, struct view_graph *graph)
{
    graph->units = "bytes";
    graph->binary = true;
    graph->lowest *= 1024;
    graph->highest *= 1024;
    ARRAY_EACH (curve, &chart->curves)
        for (size_t at = 0; at < chart->timing.count; at++)
            curve->values[at] *= 1024;
}

/* A picture has one axis, so units that differ go in the legend. */
static int choose_units(const struct chart *chart, struct view_graph *graph)
{
    const char *common = chart_common_units(chart);

    graph->units = *chart->units || !common ? chart->units : common;
    if (!*chart->units && strcmp(graph->units, "KB") == 0)
        count_in_bytes(chart, graph);
    if (common || *chart->units)
        return 0;
    ARRAY_EACH (curve, &chart->curves)
        if (curve->units[strspn(curve->units, " ")] &&
            curve_set_text(&curve->label, "%s (%s)", curve->label, curve->units) < 0)
            return -1;
    return 0;
}

int picture_write(const struct chart *chart, struct reply *reply, struct error *error)
{
    const size_t count = chart->curves.count, drawn = count - chart->with_total;
    struct view_graph graph = chart->look;
    char title[sizeof chart->title + 64];
    size_t size;

    if (!count)
        return error_set(error, ENOENT,
                         "m: no numeric metric that matches has history in this range");
    if (chart->timing.start < EARLIEST_PICTURE)
        return error_set(error, EINVAL, "cs: a picture cannot start before 1980");

    struct view_curve *curves = calloc(count, sizeof *curves);
    if (!curves || choose_units(chart, &graph) < 0) {
        free(curves);
        return error_no_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        const struct curve *curve = &chart->curves.items[i];

        curves[i] = (struct view_curve){
            curve->label, curve->color ? curve->color & 0xffffff : usual_color(i, count),
            curve->stacked, curve->values};
    }
    if (chart->left_out)
        snprintf(title, sizeof title, "First %zu of %zu%s curves: %s", drawn,
                 drawn + chart->left_out, chart->has_uncounted ? " or more" : "", chart->title);
    else
        snprintf(title, sizeof title, "%s%s", chart->title,
                 chart->unweighted_until ? " (some hosts unweighted)" : "");
    graph.title = title;
    graph.start = chart->timing.start;
    graph.step = chart->timing.step;
    graph.count = chart->timing.count;
    graph.curves = curves;
    graph.curve_count = count;

    void *png = chart->view->draw(&graph, &size, error);
    free(curves);
    if (!png)
        return -1;
    reply->type = "image/png";
    pack_raw(&reply->body, png, size);
    free(png);
    return 0;
}
