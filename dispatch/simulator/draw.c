#include "simulator/draw.h"

#include <math.h>

/* The finalizer of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

double draw_uniform(uint64_t seed, unsigned subject, uint64_t item, uint64_t round)
{
    uint64_t bits = mix(mix(mix(mix(seed) + subject) + item) + round);

    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

double draw_log_normal(uint64_t seed, unsigned subject, uint64_t item, uint64_t round,
                       double spread)
{
    if (spread == 0)
        return 1;

    double normal = sqrt(-2 * log(draw_uniform(seed, subject, item, round))) *
                    cos(2 * M_PI * draw_uniform(seed, subject + 1, item, round));
    return exp(spread * (normal - spread / 2));
}
