/* The last 15 minutes of each series, as they arrived. When all would not fit the budget, the
 * busiest series give up their oldest values first. Times are clock_monotonic seconds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { RECENT_SECONDS = 15 * 60 };

struct recent_budget {
    uint64_t limit; /* bytes */
    uint64_t used;
    size_t series; /* that share it */
};

/* A ring. Start it zeroed. */
struct recent {
    struct recent_entry *entries;
    uint16_t capacity;
    uint16_t count;
    uint16_t first;
};

struct moment {
    double time;
    double value;
};

/* NaN marks the start of a gap. Without memory, it does nothing. */
void recent_add(struct recent *recent, struct recent_budget *budget, double time, double value);

/* Gives back the memory of a series that has been quiet for the whole time. */
void recent_trim(struct recent *recent, struct recent_budget *budget, double now);
void recent_release(struct recent *recent, struct recent_budget *budget);

/* The oldest has index 0. */
struct moment recent_at(const struct recent *recent, size_t index, double now);
