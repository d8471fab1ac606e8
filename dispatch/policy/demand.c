#include "policy/demand.h"

#include <math.h>

/* With this many runnable threads on average, a task is taken never to sleep. */
static const double ALWAYS_RUNNABLE = 0.9;

/* A task that uses this much of a core gets all of it: the rest is too little for another task. */
static const double NEARLY_A_CORE = 0.75;

/* A task that uses no CPU still takes memory, descriptors and a part of whatever it waits for. */
static const double FEWEST_SLOTS = 1.0 / 32;

double demand_cores(struct cpu_use use)
{
    if (!(use.seconds > 0))
        return 1;

    double runnable = (use.running + use.waiting) / use.seconds;
    return runnable >= ALWAYS_RUNNABLE ? runnable : use.running / (use.seconds - use.waiting);
}

double demand_seconds(struct cpu_use use)
{
    double runnable = use.running + use.waiting;

    if (runnable > 0 && runnable >= ALWAYS_RUNNABLE * use.seconds)
        return use.seconds * use.running / runnable;
    return use.seconds - use.waiting;
}

double demand_slots(double cores, double slot_cores)
{
    if (cores >= NEARLY_A_CORE)
        return round(cores);
    return fmin(fmax(cores / slot_cores, FEWEST_SLOTS), 1);
}
