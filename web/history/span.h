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
