/* A chart as a PNG. */
#pragma once

#include "history/chart.h"

/* The `write` of a chart_format. */
int picture_write(const struct chart *chart, struct reply *reply, struct error *error);
