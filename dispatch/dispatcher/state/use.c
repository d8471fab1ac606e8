#include "dispatcher/state/use.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct use use_of(const Pb__Use *message)
{
    if (!message)
        return (struct use){0};
    return (struct use){.peak_memory = message->peak_memory,
                        .read_bytes = message->read_bytes,
                        .written_bytes = message->written_bytes,
                        .cpu_seconds = (float)message->cpu_seconds,
                        .wait_seconds = (float)message->wait_seconds,
                        .peak_at = message->peak_at,
                        .gpu_seconds = (float)message->gpu_seconds,
                        .peak_gpu_memory = (float)message->peak_gpu_memory,
                        .gpus = (uint16_t)message->gpus,
                        .basis = (uint8_t)message->basis,
                        .cut_short = message->cut_short};
}

struct curve *curve_create(const Pb__Use *message)
{
    size_t count = message && message->curve ? message->curve->n_cpu : 0;
    struct curve *curve = count > 0 ? malloc(sizeof *curve + 2 * count * sizeof(float)) : NULL;

    if (!curve)
        return NULL;
    *curve = (struct curve){message->curve->step, (uint32_t)count};
    memcpy(curve->values, message->curve->cpu, count * sizeof(float));
    memcpy(curve->values + count, message->curve->memory, count * sizeof(float));
    return curve;
}

bool use_is_measured(const struct use *use)
{
    return use->basis >= USE_SAMPLED;
}

double use_gpu_seconds(const struct use *use)
{
    return use->gpus > 0 ? use->gpu_seconds : NAN;
}

double use_peak_gpu_memory(const struct use *use)
{
    return use->gpus > 0 || use->peak_gpu_memory > 0 ? use->peak_gpu_memory : NAN;
}

void use_total_add(struct use_total *total, const struct use *use)
{
    total->cpu_seconds += use->cpu_seconds;
    total->gpu_seconds += use->gpu_seconds;
    total->peak_memory = MAX(total->peak_memory, use->peak_memory);
    total->peak_gpu_memory = MAX(total->peak_gpu_memory, (uint64_t)use->peak_gpu_memory);
}

Pb__Use *use_message(const struct use *use, const struct curve *curve, struct use_message *storage)
{
    storage->use = (Pb__Use){MESSAGE(use),
                             .basis = use->basis,
                             .cpu_seconds = use->cpu_seconds,
                             .wait_seconds = use->wait_seconds,
                             .peak_memory = use->peak_memory,
                             .peak_at = use->peak_at,
                             .read_bytes = use->read_bytes,
                             .written_bytes = use->written_bytes,
                             .gpus = use->gpus,
                             .gpu_seconds = use->gpu_seconds,
                             .peak_gpu_memory = (uint64_t)use->peak_gpu_memory,
                             .cut_short = use->cut_short,
                             .curve = curve ? &storage->curve : NULL};
    if (curve)
        storage->curve =
            (Pb__Curve){MESSAGE(curve),           .step = curve->step,
                        .n_cpu = curve->count,    .cpu = (float *)curve->values,
                        .n_memory = curve->count, .memory = (float *)curve->values + curve->count};
    return use->basis == USE_UNKNOWN ? NULL : &storage->use;
}
