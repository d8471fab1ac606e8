#include "policy/speed.h"

#include <math.h>

/* Before any measurement, a node is assumed to be within a factor of about 1.6 of the usual
 * speed. */
static const double PRIOR_PRECISION = 4;

/* Each measurement forgets this part of the earlier ones, so a node that changes is followed. */
static const double FORGETTING = 0.02;

/* Differences below this are noise, however many tasks show them. */
static const double SMALLEST_DIFFERENCE = 0.1;

/* So are those within this many standard errors. */
static const double SIGNIFICANCE = 3;

static const double WIDEST_LOGARITHM = 3;

/* A node that is thought slow gets few tasks with which to prove otherwise. So its estimate fades
 * once it has gone this many task lengths without finishing one. */
static const double TASKS_BEFORE_FADING = 10, HALF_LIFE_SECONDS = 3600;

static double part_left(const struct speed *speed, double now)
{
    return now > speed->fades_from ? exp2((speed->fades_from - now) / HALF_LIFE_SECONDS) : 1;
}

double speed_value(const struct speed *speed, double now)
{
    if (fabs(speed->logarithm) <= SMALLEST_DIFFERENCE)
        return 1;

    double left = part_left(speed, now), logarithm = left * speed->logarithm;
    double error = 1 / sqrt(PRIOR_PRECISION + left * speed->evidence);

    return fabs(logarithm) > fmax(SMALLEST_DIFFERENCE, SIGNIFICANCE * error) ? exp(logarithm) : 1;
}

void speed_observe(struct speed *speed, double logarithm, double variance, double now,
                   double seconds)
{
    double left = part_left(speed, now);

    speed->fades_from = fmax(speed->fades_from, now + TASKS_BEFORE_FADING * seconds);
    speed->logarithm *= left;
    speed->evidence = left * speed->evidence * (1 - FORGETTING) + 1 / variance;

    double gain = 1 / variance / (PRIOR_PRECISION + speed->evidence);
    double moved = speed->logarithm + gain * (logarithm - speed->logarithm);
    speed->logarithm = fmax(-WIDEST_LOGARITHM, fmin(moved, WIDEST_LOGARITHM));
}
