#include "policy/speed.h"

#include <math.h>

/* Before any measurement, a node is believed within a factor of about 1.6 of the usual. */
static const double PRIOR_PRECISION = 4;

/* Each measurement forgets this part of the earlier ones, so a node that changes is followed. */
static const double FORGETTING = 0.02;

/* Differences below this are noise, however many tasks show them. */
static const double SMALLEST_DIFFERENCE = 0.1;

/* So are those within this many standard errors. */
static const double SIGNIFICANCE = 3;

static const double WIDEST_LOGARITHM = 3;

double speed_value(const struct speed *speed)
{
    double error = 1 / sqrt(PRIOR_PRECISION + speed->evidence);
    double doubt = fmax(SMALLEST_DIFFERENCE, SIGNIFICANCE * error);

    return fabs(speed->logarithm) > doubt ? exp(speed->logarithm) : 1;
}

void speed_observe(struct speed *speed, double logarithm, double variance)
{
    speed->evidence = speed->evidence * (1 - FORGETTING) + 1 / variance;

    double gain = 1 / variance / (PRIOR_PRECISION + speed->evidence);
    double moved = speed->logarithm + gain * (logarithm - speed->logarithm);
    speed->logarithm = fmax(-WIDEST_LOGARITHM, fmin(moved, WIDEST_LOGARITHM));
}
