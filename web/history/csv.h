/* A chart as CSV: a column of times in UTC, and one for each curve. */
#pragma once

#include "history/chart.h"

void csv_write(const struct chart *chart, const char *time_heading, const char *gap,
               struct reply *reply);
