#include "policy/length.h"

#include <math.h>

/* Means follow about this many tasks, since lists are often sorted by size; but never fewer than a
 * few for each slot, since tasks that end together come from nodes that are alike. */
static const double MEMORY = 200;
static const double MEMORY_PER_SLOT = 4;

/* Lengths are taken to vary widely until they are seen not to. */
static const double PRIOR_VARIANCE = 0.5;
static const double LOWEST_VARIANCE = 0.01;

/* Many jobs are of equal tasks. Two tasks of any other job agree this closely by chance about one
 * time in twenty. */
static const double ALIKE = 0.05;
static const double PRIOR_EQUAL_ODDS = 0.25, ODDS_PER_ALIKE = 20, SURE_ODDS = 10;
static const double MOSTLY_CPU = 0.8;

/* Shorter runs measure the start of a process and the scheduler's luck, not the node. */
static const double SHORTEST_TELLING_RUN = 0.02;
static const double SHORTEST_TASK = 1e-9;

static void follow(double *mean, double value, double samples)
{
    *mean += (value - *mean) / samples;
}

static double pair_variance(const struct length *length)
{
    double pairs = fmin(length->pairs, MEMORY);

    return fmax((PRIOR_VARIANCE + pairs * length->variance) / (1 + pairs), LOWEST_VARIANCE);
}

double length_variance(const struct length *length)
{
    return length->seem_equal ? LOWEST_VARIANCE : pair_variance(length);
}

static bool are_alike(double seconds, double other)
{
    return fabs(seconds - other) <= ALIKE * other;
}

/* A small job is over before pairs on one node have told much, but a few equal tasks tell a lot. */
static void compare_with_first(struct length *length, double alone, double cpu, double running)
{
    if (length->samples == 0) {
        length->first_alone = alone;
        length->first_cpu = cpu;
        length->equal_odds = PRIOR_EQUAL_ODDS;
        return;
    }

    /* Load that no metric has shown yet stretches a task, but not its CPU time. */
    bool computes = length->first_cpu >= MOSTLY_CPU * length->first_alone;
    bool alike =
        are_alike(alone, length->first_alone) || (computes && are_alike(cpu, length->first_cpu));
    length->equal_odds = alike ? fmin(length->equal_odds * ODDS_PER_ALIKE, SURE_ODDS) : 0;

    /* The first few to end of very many are close together whatever the rest are like. */
    length->seem_equal = length->equal_odds >= SURE_ODDS && length->samples >= running / 2;
}

static void measure_speed(const struct length *length, const struct length_sample *sample,
                          double alone, struct speed *speed)
{
    /* Short tasks end first, so the mean so far is too low: those that still run are longer by
     * about the variance. The mean also has an error of its own. */
    double variance = pair_variance(length);
    double unseen = sample->running / (sample->running + length->samples);

    speed_observe(speed, length->log_work + unseen * variance - log(alone),
                  variance * (1 + 1 / length->samples));
}

void length_learn(struct length *length, const struct length_sample *sample, double *previous,
                  struct speed *speed)
{
    double cpu =
        sample->cpu < 0 ? sample->wall * sample->cpu_share : fmin(sample->cpu, sample->wall);
    double held_up = fmin(cpu / sample->cpu_share, sample->wall) - cpu;
    double alone = fmax((sample->wall - held_up) / sample->tasks, SHORTEST_TASK);

    if (*previous > 0)
        follow(&length->variance, pow(log(alone / *previous), 2) / 2,
               fmin(++length->pairs, MEMORY));
    *previous = alone;
    compare_with_first(length, alone, cpu / sample->tasks, sample->running);

    if (speed && length->samples > 0 && sample->wall >= SHORTEST_TELLING_RUN)
        measure_speed(length, sample, alone, speed);

    double scale = speed ? speed_value(speed) : 1;
    double samples = fmin(++length->samples, fmax(MEMORY, MEMORY_PER_SLOT * sample->running));
    follow(&length->wall, sample->wall / sample->tasks, samples);
    follow(&length->work, alone * scale, samples);
    follow(&length->computing, cpu / sample->tasks * scale, samples);

    /* Were speeds taken out in full, nothing would keep all of them from drifting together. */
    follow(&length->log_work, log(alone) + log(scale) / 2, samples);
}

double length_stretch(const struct length *length, double cpu_share)
{
    double computing = length->samples > 0 ? fmin(length->computing / length->work, 1) : 1;

    return 1 - computing + computing / cpu_share;
}

double length_remaining(const struct length *length, double done)
{
    /* The more lengths vary, the less a task's age says that it is nearly over; and one that is
     * long overdue is likely to go on for a good part of its age. */
    double spread = fmin(sqrt(length_variance(length)), 1);

    return fmax(1 - done, fmax(spread * done * 0.7, done - 1.5));
}
