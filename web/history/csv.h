/* A chart as CSV: a column of times in UTC, and one for each curve. */
#pragma once

#include "history/chart.h"

struct csv_style {
    const char *time_heading;
    const char *gap;
    bool full_headings; /* with each curve's place and units */
};

void csv_write(const struct chart *chart, const struct csv_style *style, struct reply *reply);
