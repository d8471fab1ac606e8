/* Bounds the mean cost of work that is dear but seldom urgent. The allowance grows at a steady rate
 * up to a cap. Urgent work may spend it all; other work waits until it is full. */
#pragma once

#include <math.h>
#include <stdbool.h>

struct allowance {
    double per_second, most;
    double spent; /* and not yet grown back */
};

static inline void allowance_grow(struct allowance *allowance, double seconds)
{
    allowance->spent = fmax(allowance->spent - seconds * allowance->per_second, 0);
}

static inline bool allowance_permits(const struct allowance *allowance, bool urgent)
{
    return urgent ? allowance->spent < allowance->most : allowance->spent == 0;
}
