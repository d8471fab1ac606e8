#include "control/job/spread.h"

#include <math.h>

#include "base/json.h"

enum { BINS = 24 };

void spread_add(struct spread *spread, double value)
{
    if (isfinite((float)value) && value >= 0)
        spread->failed |= array_push(&spread->values, (float)value) < 0;
}

static json_t *describe_values(const struct spread *spread)
{
    double least = INFINITY, most = 0, sum = 0;
    json_int_t counts[BINS] = {0};
    json_t *bins = json_array();

    ARRAY_EACH (value, &spread->values) {
        least = *value < least ? *value : least;
        most = *value > most ? *value : most;
        sum += *value;
    }
    ARRAY_EACH (value, &spread->values)
        counts[*value < most ? (size_t)(*value / most * BINS) : most > 0 ? BINS - 1 : 0]++;
    for (size_t bin = 0; bin < BINS; bin++)
        json_append(&bins, json_integer(counts[bin]));
    return json_pack("{sI so so so so}", "count", (json_int_t)spread->values.count, "least",
                     json_of_number(least), "mean",
                     json_of_number(sum / (double)spread->values.count), "most",
                     json_of_number(most), "bins", bins);
}

json_t *spread_describe(struct spread *spread)
{
    json_t *description = spread->failed             ? NULL
                          : spread->values.count > 0 ? describe_values(spread)
                                                     : json_null();

    array_release(&spread->values);
    return description;
}
