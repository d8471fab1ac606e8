/* The four charts that a grid, a cluster and a host all have, and those that a site has described
 * in ganglia-web's JSON. Each function fills an empty chart. */
#pragma once

#include "history/chart.h"

struct report;

/* By our name, such as "memory", or by ganglia-web's, "mem_report". NULL for none. */
const struct report *report_named(const char *name);

int report_add(struct chart *chart, const struct report *report, struct view_place place,
               struct error *error);

/* A *_report.json, or an item of a view. `place` is for the series that name none. */
int report_add_saved(struct chart *chart, const json_t *report, struct view_place place,
                     struct error *error);
