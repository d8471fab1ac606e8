/* What a plugin prints: a metric a line, as `NAME VALUE [UNITS] [OPTION=VALUE...]` or as
 * Prometheus text. docs/plugins.md gives the format. */
#pragma once

#include "base/error.h"
#include "ganglia/model/model.h"
#include "metric/metric.h"

/* Its strings point into itself and into the text. tmax and dmax are 0 unless the line sets them,
 * and a value that is not finite gives no reading. */
struct sample {
    struct metric_description description;
    struct reading reading;

    char name[MODEL_NAME_SIZE];
    char series[MODEL_NAME_SIZE]; /* as Prometheus writes it, with its labels */
    char format[sizeof "%+032.20f"];
    struct extra extras[METADATA_MOST_EXTRAS];
};

/* Set the first two, and zero the rest. */
struct lines {
    char *rest;    /* is cut up */
    bool verbatim; /* names stay as they are, for Ganglia's modules */

    unsigned number;
    struct remark {
        const char *family;
        const char *text;
    } help, type;
};

/* Returns 1 with a sample and 0 at the end. After -1, for a bad line, it can go on. */
int lines_next(struct lines *lines, struct sample *sample, struct error *error);
