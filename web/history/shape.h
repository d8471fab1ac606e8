/* From the curves that were fetched to those that are shown. */
#pragma once

#include "history/chart.h"

/* For a chart whose curves all have its timing. Joins parts, orders and names the curves, and does
 * the arithmetic that it asks for. Fails only for lack of memory. */
int chart_shape(struct chart *chart);

/* Those that all curves have, or NULL. */
const char *chart_common_units(const struct chart *chart);
