/* A saved file of ganglia-web's, read both as a report and as a list of events. */
#include <math.h>

#include "fuzz/fuzz.h"
#include "history/report.h"
#include "history/shape.h"
#include "saved/events.h"

enum { STEPS = 3 };

static void shape_report(const json_t *file)
{
    static const struct view view = {.grid_name = "grid"};
    struct chart *chart = chart_create(&view, NULL);

    if (report_add_saved(chart, file, (struct view_place){"c", "n1"}, NULL) == 0) {
        chart->timing = (struct timing){.step = 1, .count = STEPS};
        ARRAY_EACH (curve, &chart->curves) {
            curve->values = calloc(STEPS, sizeof *curve->values);
            curve->values[0] = NAN;
            curve->values[1] = 2;
            curve_set_text(&curve->units, "W");
        }
        if (chart_shape(chart) < 0)
            abort();
    }
    chart_destroy(chart);
}

static void merge_events(const json_t *file)
{
    const struct annotation_query query = {
        .end = INFINITY, .cluster = "c", .host = "n1", .limit = 1};
    json_t *listing = json_pack("{s[] si}", "annotations", "total", 0);

    if (events_merge(listing, file, &query) < 0 ||
        json_array_size(json_object_get(listing, "annotations")) > query.limit)
        abort();
    json_decref(listing);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *file = json_loadb((const char *)data, size, 0, NULL);

    shape_report(file);
    merge_events(file);
    json_decref(file);
    return 0;
}
