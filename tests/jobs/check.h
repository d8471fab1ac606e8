/* For programs that use the public headers alone. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vagus/pool.h"

static inline void check_at(int holds, const char *text, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s (last error: %s)\n", line, text, vagus_last_error());
    exit(1);
}

#define CHECK(condition) check_at(!!(condition), #condition, __LINE__)
#define CHECK_FAILS(condition, code, words) \
    CHECK((condition) && errno == (code) && strstr(vagus_last_error(), words))
