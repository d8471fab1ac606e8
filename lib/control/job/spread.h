/* How one measure is spread over the attempts of a job. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/array.h"

/* Start it zeroed. */
struct spread {
    ARRAY(float) values;
    bool failed;
};

/* NaN, for an attempt that was not measured, is left out. */
void spread_add(struct spread *spread, double value);

/* {"count", "least", "mean", "most", "bins"}, or null without values. The bins count the values in
 * equal parts of the way from 0 to the most. It releases the spread. */
json_t *spread_describe(struct spread *spread);
