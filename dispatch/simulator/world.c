#include "simulator/world.h"

#include <math.h>

enum subject { SPEED, LOADED, ARRIVAL, BURST_PHASE, BURST, LENGTH_RADIUS, LENGTH_ANGLE };

static const double BURST_SECONDS = 5;
static const double THREADS_PER_CORE = 3;

/* The finalizer of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Uniform in (0, 1), and the same whenever it is asked for. */
static double draw(const struct world *world, enum subject subject, uint64_t item, uint64_t round)
{
    uint64_t bits = mix(mix(mix(mix(world->seed) + subject) + item) + round);

    return ((double)(bits >> 12) + 0.5) * 0x1p-52;
}

double world_speed(const struct world *world, size_t node)
{
    if (world->speeds == SPEEDS_STEPPED)
        return 0.25 * (1 + (node + (size_t)(4 * draw(world, SPEED, node / 4, 0))) % 4);
    return world->speeds == SPEEDS_SCATTERED ? 0.25 + 0.75 * draw(world, SPEED, node, 0) : 1;
}

double world_task_seconds(const struct world *world, size_t node, size_t turn)
{
    if (world->spread == 0)
        return world->task_seconds;

    uint64_t task = turn * world->nodes + node;
    double normal = sqrt(-2 * log(draw(world, LENGTH_RADIUS, task, world->job))) *
                    cos(2 * M_PI * draw(world, LENGTH_ANGLE, task, world->job));
    return world->task_seconds * exp(world->spread * (normal - world->spread / 2));
}

static bool is_loaded(const struct world *world, size_t node, double time, double *until)
{
    *until = INFINITY;
    if (world->load == LOAD_BURSTS) {
        double phase = draw(world, BURST_PHASE, node, 0);
        double round = floor(time / BURST_SECONDS + phase + 1e-9);

        *until = (round + 1 - phase) * BURST_SECONDS;
        return draw(world, BURST, node, (uint64_t)(int64_t)round) < 0.25;
    }
    if (world->load == LOAD_NONE || node % 4 != (size_t)(4 * draw(world, LOADED, node / 4, 0)))
        return false;

    double arrival = 2 * world->task_seconds * draw(world, ARRIVAL, node, 0);
    if (world->load == LOAD_LASTING || time + 1e-9 >= arrival)
        return true;
    *until = arrival;
    return false;
}

double world_foreign(const struct world *world, size_t node, double time, double *until)
{
    return is_loaded(world, node, time, until) ? THREADS_PER_CORE * world->cores : 0;
}
