#include "worker/curve.h"

#include <math.h>

static const double FIRST_STEP = 1;

static double step_of(const struct curve *curve)
{
    return ldexp(FIRST_STEP, (int)curve->doublings);
}

static size_t whole_points(const struct curve *curve)
{
    return (size_t)(curve->end / step_of(curve));
}

static void double_step(struct curve *curve)
{
    for (size_t i = 0; i < USE_MOST_POINTS; i++) {
        bool kept = i < USE_MOST_POINTS / 2;

        curve->cpu[i] = kept ? (curve->cpu[2 * i] + curve->cpu[2 * i + 1]) / 2 : 0;
        curve->most_memory[i] =
            kept ? fmaxf(curve->most_memory[2 * i], curve->most_memory[2 * i + 1]) : 0;
    }
    curve->doublings++;
}

void curve_extend(struct curve *curve, double seconds, double cpu_seconds, double memory,
                  double highest)
{
    if (seconds <= curve->end)
        return;
    while (seconds >= USE_MOST_POINTS * step_of(curve))
        double_step(curve);

    double step = step_of(curve);
    double cores = (cpu_seconds - curve->cpu_seconds) / (seconds - curve->end);
    size_t last = (size_t)(seconds / step);
    for (size_t i = whole_points(curve); i <= last; i++) {
        double covered = fmin(seconds, (double)(i + 1) * step) - fmax(curve->end, (double)i * step);

        curve->cpu[i] += (float)(cores * covered / step);
        curve->most_memory[i] =
            fmaxf(curve->most_memory[i], (float)(i == last ? highest : curve->memory));
    }
    curve->end = seconds;
    curve->cpu_seconds = cpu_seconds;
    curve->memory = memory;
}

double curve_whole_seconds(const struct curve *curve)
{
    return (double)whole_points(curve) * step_of(curve);
}

void curve_close(struct curve *curve)
{
    size_t last = whole_points(curve);
    double part = curve->end / step_of(curve) - (double)last;

    /* A sliver would show mostly rounding, so it joins the point before. */
    if (part < 0.1 && last > 0) {
        curve->cpu[last - 1] = (curve->cpu[last - 1] + curve->cpu[last]) / (float)(1 + part);
        curve->most_memory[last - 1] =
            fmaxf(curve->most_memory[last - 1], curve->most_memory[last]);
    } else if (part > 0) {
        curve->cpu[last] /= (float)part;
        curve->end = (double)(last + 1) * step_of(curve);
    }
}

Pb__Curve curve_describe(struct curve *curve)
{
    return (Pb__Curve){
        MESSAGE(curve),    .step = (float)step_of(curve),   .n_cpu = whole_points(curve),
        .cpu = curve->cpu, .n_memory = whole_points(curve), .memory = curve->most_memory};
}
