/* What the policies' tests share. */
#pragma once

#include <math.h>

#include "policy/weight.h"
#include "unit.h"

#define assert_between(value, low, high)                                         \
    do {                                                                         \
        double found = (value);                                                  \
        if (!(found >= (low) && found <= (high)))                                \
            fail_msg("%s is %g, not from %s to %s", #value, found, #low, #high); \
    } while (0)

#define assert_near(value, expected) assert_between(value, (expected)-1e-6, (expected) + 1e-6)

/* The next number below `bound`, of a sequence that follows from the seed. */
static inline unsigned draw(uint64_t *seed, unsigned bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % bound;
}

static inline struct policy_node idle_node(unsigned slots, double cores)
{
    return (struct policy_node){
        .slots = slots, .cores = cores, .fresh = true, .allowed = true, .room = slots};
}
