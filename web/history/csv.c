#include "history/csv.h"

#include <math.h>
#include <time.h>

#include "base/spreadsheet.h"

static void add_time(struct pack *out, time_t time)
{
    char text[64];
    struct tm date;

    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S+00:00", gmtime_r(&time, &date));
    text_add(out, text);
}

void csv_write(const struct chart *chart, const char *time_heading, const char *gap,
               struct reply *reply)
{
    struct pack *out = &reply->body;

    reply->type = TYPE_CSV;
    reply->disposition = "attachment; filename=\"history.csv\"";
    text_add(out, time_heading);
    for (size_t i = 0; i < chart->curve_count; i++) {
        text_add(out, ",");
        spreadsheet_add_text(out, chart->curves[i].label);
    }
    text_add(out, "\n");

    for (size_t row = 0; row < chart->timing.count; row++) {
        add_time(out, timing_end_of(chart->timing, row));
        for (size_t i = 0; i < chart->curve_count; i++) {
            const double value = chart->curves[i].values[row];

            if (isfinite(value))
                text_format(out, ",%.14g", value);
            else
                text_format(out, ",%s", gap);
        }
        text_add(out, "\n");
    }
}
