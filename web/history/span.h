/* The stretch of time that a request asks about. */
#pragma once

#include <stdint.h>

#include "http/request.h"

/* Seconds since the epoch. */
struct span {
    int64_t start;
    int64_t end;
};

struct span_parameters {
    const char *start;
    const char *end;
    const char *length;
};

extern const struct span_parameters API_SPAN;

/* The end is now, and the length an hour, unless they are given. */
int span_read(const struct request *request, const struct span_parameters *names, struct span *span,
              struct error *error);

/* Seconds since the epoch, "now", "-2 hours", or a date in the server's zone unless it has one. */
int span_parse_time(const char *text, int64_t now, int64_t *time, struct error *error);

/* One of ganglia-web's names, such as "week", or a duration: "90", "15m", "2 hours". */
int span_parse_length(const char *text, int64_t *seconds, struct error *error);
