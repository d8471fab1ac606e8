#include "history/csv.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/spreadsheet.h"

static void add_time(struct pack *out, time_t time)
{
    char text[64];
    struct tm date;

    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S+00:00", gmtime_r(&time, &date));
    text_add(out, text);
}

static void add_full_heading(struct pack *out, const struct curve *curve)
{
    const char *place = curve->host ? curve->host : curve->cluster ? curve->cluster : "";
    const char *units = curve->units + strspn(curve->units, " ");
    const size_t length = strlen(place);
    const bool has_place =
        !length || (strncmp(curve->label, place, length) == 0 && strchr(" ", curve->label[length]));
    /* Among many hosts with one metric, a label is only the host. */
    const bool lacks_metric = length && has_place && !strstr(curve->label, curve->metric);
    char text[2048];

    snprintf(text, sizeof text, "%s%s%s%s%s%s%s%s", has_place ? "" : place, has_place ? "" : " ",
             curve->label, lacks_metric ? " " : "", lacks_metric ? curve->metric : "",
             *units ? " (" : "", units, *units ? ")" : "");
    spreadsheet_add_text(out, text);
}

static void name_file(const struct chart *chart, struct reply *reply)
{
    char name[128], end[32];
    struct tm date;

    strftime(end, sizeof end, "%Y%m%dT%H%MZ", gmtime_r(&(time_t){chart->span.end}, &date));
    snprintf(name, sizeof name, "%.90s-%s.csv", *chart->title ? chart->title : "history", end);
    reply_offer(reply, name);
}

void csv_write(const struct chart *chart, const struct csv_style *style, struct reply *reply)
{
    struct pack *out = &reply->body;

    reply->type = TYPE_CSV;
    name_file(chart, reply);
    text_add(out, style->time_heading);
    ARRAY_EACH (curve, &chart->curves) {
        text_add(out, ",");
        if (style->full_headings)
            add_full_heading(out, curve);
        else
            spreadsheet_add_text(out, curve->label);
    }
    text_add(out, "\n");

    for (size_t row = 0; row < chart->timing.count; row++) {
        add_time(out, timing_end_of(chart->timing, row));
        ARRAY_EACH (curve, &chart->curves)
            if (isfinite(curve->values[row]))
                text_format(out, ",%.14g", curve->values[row]);
            else
                text_format(out, ",%s", style->gap);
        text_add(out, "\n");
    }
}
