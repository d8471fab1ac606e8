/* Which jobs ran on a node in a period, and when. Every attempt is counted, and those that nearly
 * touch become one span, so the answer stays small. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/hash.h"

enum { STAYS_MOST_JOBS = 500 };

struct stay_span {
    double start, end;
};

struct stay {
    uint64_t job;
    char *name, *user;
    json_int_t attempts;
    ARRAY(struct stay_span) spans; /* the latest first */
    UT_hash_handle hh;
};

struct stays {
    double gap; /* seconds; spans that are closer are joined */
    size_t most;
    struct stay *by_job;
    json_int_t omitted; /* attempts of the jobs past `most` */
    bool failed;
};

struct stays stays_of_period(double from, double to);
void stays_release(struct stays *stays);

/* Add attempts by their ends, the latest first. Returns the stay if it is new, for stays_name. */
struct stay *stays_add(struct stays *stays, uint64_t job, double start, double end);

/* Accepts a NULL stay. */
void stays_name(struct stays *stays, struct stay *stay, const char *name, const char *user);
void stays_remove(struct stays *stays, uint64_t job);

/* {"stays": [{"job", "name", "user", "attempts", "spans"}], "omitted"} */
json_t *stays_describe(const struct stays *stays);
