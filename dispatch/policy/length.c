#include "policy/length.h"

#include <math.h>

/* Means follow about this many tasks, since lists are often sorted by size; but never fewer than a
 * few for each slot, since tasks that end together come from nodes that are alike. */
static const double MEMORY = 200;
static const double MEMORY_PER_SLOT = 4;

/* Lengths are taken to vary widely until they are seen not to. */
static const double PRIOR_VARIANCE = 0.5;
static const double LOWEST_VARIANCE = 0.01;

/* Shorter runs measure the start of a process and the scheduler's luck, not the node. Where many
 * are that short, the long ones are just the unlucky, and do not count either. */
static const double SHORTEST_TELLING_RUN = 0.02, MOST_TOO_SHORT = 0.25;

/* A node's speed is measured against the job's last few rounds of tasks, if this part of them ran
 * on other nodes. */
static const double ROUNDS_REMEMBERED = 2, RECENT_PER_VARIANCE = 20, LEAST_ELSEWHERE = 0.05;

/* What is common to all nodes is followed over this part of those tasks. Chance alone gives it a
 * square of up to this part of the variance. */
static const double COMMON_PART = 0.5, COMMON_BY_CHANCE = 0.7;
static const double UNSEEN_PART = 0.6, MANY_RUNNING = 400;

/* A task that differs from the node's last by more standard deviations than this counts less. */
static const double OUTLIER = 3;

static const double SHORTEST_TASK = 1e-9;

static void follow(double *mean, double value, double samples)
{
    *mean += (value - *mean) / samples;
}

double length_variance(const struct length *length)
{
    double pairs = fmin(length->pairs, MEMORY);

    return fmax((PRIOR_VARIANCE + pairs * length->variance) / (1 + pairs), LOWEST_VARIANCE);
}

/* The mean must keep up with a list that is sorted by length. So it is of few tasks on each node,
 * unless lengths vary so much anyway that its lag is lost among them. */
static void add_recent(struct length *length, struct length_latest *latest, double logarithm)
{
    double tasks = 1 + RECENT_PER_VARIANCE * length_variance(length);
    double step = 1 / ((ROUNDS_REMEMBERED + tasks) * length->most_running), kept = exp(-step);
    double own = latest->weight * exp(latest->age - length->age);

    length->latest_logs = kept * (length->latest_logs - own * latest->log);
    latest->weight = kept * own + 1;
    follow(&latest->log, logarithm, fmin(tasks, latest->weight));
    length->latest_logs += latest->weight * latest->log;
    length->latest_weights = kept * length->latest_weights + 1;
    latest->age = length->age += step;
}

static void measure_speed(struct length *length, const struct length_sample *sample,
                          const struct length_latest *latest, double alone, bool after_another,
                          struct speed *speed)
{
    double faster = length->latest_logs / length->latest_weights - log(alone);
    double variance = length_variance(length);

    /* What makes tasks seem fast or slow on all nodes alike, as when the mean lags behind a sorted
     * list, is no node's speed. It is taken out once it stands out from chance, unless only this
     * node has ended tasks since before it did. */
    bool stood_out = length->common * length->common > COMMON_BY_CHANCE * variance;
    follow(&length->common, faster, fmax(COMMON_PART * length->latest_weights, 1));
    bool stands_out = length->common * length->common > COMMON_BY_CHANCE * variance;
    length->common_is_shared =
        stands_out && (length->common_is_shared || (stood_out && after_another));
    if (length->common_is_shared)
        faster -= length->common;

    /* Short tasks end first, so the mean is too low while many have yet to end. Among thousands of
     * nodes, that is enough to make a few seem slow. */
    double unseen = sample->running / (sample->running + length->samples + 1);
    faster += UNSEEN_PART * unseen * variance * fmax(1 - MANY_RUNNING / length->most_running, 0);

    /* One task cannot tell a slow node from a long task, so it needs the one before to agree. */
    double surprise = latest->alone > 0 ? log(alone / latest->alone) / OUTLIER : faster;
    double elsewhere = 1 - latest->weight / length->latest_weights;

    if (speed && elsewhere >= LEAST_ELSEWHERE && length->too_short <= MOST_TOO_SHORT)
        speed_observe(speed, faster, fmax(variance, surprise * surprise / 2), sample->now,
                      sample->wall);
}

void length_learn(struct length *length, const struct length_sample *sample,
                  struct length_latest *latest, struct speed *speed)
{
    double cpu =
        sample->cpu < 0 ? sample->wall * sample->cpu_share : fmin(sample->cpu, sample->wall);
    double held_up = fmin(cpu / sample->cpu_share, sample->wall) - cpu;
    double alone = fmax((sample->wall - held_up) / sample->tasks, SHORTEST_TASK);
    double samples = fmin(length->samples + 1, fmax(MEMORY, MEMORY_PER_SLOT * sample->running));

    length->most_running = fmax(length->most_running, sample->running + 1);
    follow(&length->too_short, sample->wall < SHORTEST_TELLING_RUN, samples);

    bool after_another = latest->age != length->age;
    add_recent(length, latest, log(alone));
    if (latest->alone > 0)
        follow(&length->variance, pow(log(alone / latest->alone), 2) / 2,
               fmin(++length->pairs, MEMORY));
    measure_speed(length, sample, latest, alone, after_another, speed);
    latest->alone = alone;

    double scale = speed ? speed_value(speed, sample->now) : 1;
    length->samples++;
    follow(&length->wall, sample->wall / sample->tasks, samples);
    follow(&length->work, alone * scale, samples);
    follow(&length->computing, cpu / sample->tasks * scale, samples);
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
