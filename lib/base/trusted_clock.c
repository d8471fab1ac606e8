#include "base/trusted_clock.h"

#include <math.h>
#include <stdbool.h>

static bool is_large(double step)
{
    return fabs(step) > TRUSTED_CLOCK_LARGE_STEP;
}

void trusted_clock_start(struct trusted_clock *clock, double latest, double wall, double monotonic)
{
    double trusted = latest > 0 && is_large(wall - latest) ? latest : wall;

    *clock = (struct trusted_clock){
        .offset = trusted - monotonic, .wall_offset = wall - monotonic, .stepped = monotonic};
}

double trusted_clock_read(struct trusted_clock *clock, double wall, double monotonic)
{
    double offset = wall - monotonic;

    if (is_large(offset - clock->wall_offset))
        clock->stepped = monotonic;
    clock->wall_offset = offset;

    if (is_large(offset - clock->offset) && monotonic - clock->stepped < TRUSTED_CLOCK_PROBATION)
        return monotonic + clock->offset;
    clock->offset = offset;
    return wall;
}
