/* The four charts that a grid, a cluster and a host all have. */
#pragma once

#include "history/chart.h"

enum report { REPORT_CPU, REPORT_LOAD, REPORT_MEMORY, REPORT_NETWORK };

/* Adds its curves to an empty chart, and returns its title. */
const char *report_add(struct chart *chart, enum report report, struct view_place place,
                       struct error *error);
