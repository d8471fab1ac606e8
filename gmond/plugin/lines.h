/* What a plugin prints: a metric a line, as `NAME VALUE [UNITS] [OPTION=VALUE...]` or as
 * Prometheus text. docs/plugins.md gives the format. */
#pragma once

#include "config/config.h"
#include "plugin/sample.h"

/* Set the first three, and zero the rest. */
struct lines {
    char *rest;                       /* is cut up */
    bool verbatim;                    /* names stay as they are, for Ganglia's modules */
    const struct plugin_rules *rules; /* or NULL */

    const char *file; /* that the lines come from, if a reader of files has said so */
    unsigned number;
    struct remark {
        const char *family;
        const char *text;
    } help, type;
    char renamed[MODEL_NAME_SIZE];
};

/* Returns 1 with a sample and 0 at the end. After -1, for a bad line, it can go on. tmax and dmax
 * are 0 unless the line sets them, and a value that is not finite gives no reading. */
int lines_next(struct lines *lines, struct sample *sample, struct error *error);
