/* What one task has used so far, put together from its samples, from the processes that the worker
 * has reaped, and from its cgroup if it has one. No sum ever falls. */
#pragma once

#include "worker/curve.h"
#include "worker/groups.h"
#include "worker/reaper.h"

enum { USAGE_RISES = 8 };

/* A task's part of the GPUs, at one time. */
struct gpu_sample {
    unsigned gpus; /* that it holds or uses, and that tell their use */
    double use;    /* GPUs that it keeps busy */
    double memory;
};

/* Start it zeroed but for the group. */
struct usage {
    struct group *group; /* or NULL */

    double seconds; /* of the task's run time, at which the rest was so */
    struct spent spent;
    double wait_seconds;
    double memory, peak_memory;
    struct curve *curve; /* NULL before the first sample */

    struct gpu_sample gpu; /* the latest */
    unsigned most_gpus;
    double peak_gpu_memory;
    double gpu_seconds, gpu_sampled_at; /* the second is of its run time */

    struct sample sample; /* the latest */
    struct spent reaped;
    double reaped_resident;           /* the largest `most_resident` that was measured */
    double reaped_bound;              /* and that was not */
    struct thread_times last_stretch; /* of the first thread, after the latest sample */

    struct thread_times recent; /* of the threads that were seen, fading */
    double cpu_accounted;       /* the CPU time whose waits are counted or estimated */
    double group_peak, group_other;

    /* The steps by which the peak came, as far as they are within a tenth of it. */
    struct rise {
        double seconds, bytes;
    } rises[USAGE_RISES];
    unsigned rise_count;
};

void usage_release(struct usage *usage);

/* `reaped` is usage->reaped as it was when the sample was begun. */
void usage_take_sample(struct usage *usage, const struct sample *sample, struct spent reaped,
                       double seconds);
void usage_take_gpu_sample(struct usage *usage, struct gpu_sample sample, double seconds);
void usage_take_remains(struct usage *usage, const struct remains *remains, bool is_first);

/* A reading between samples. */
void usage_note_memory(struct usage *usage, double bytes, double seconds);

/* Once the task has ended. A short one loses its curve. */
void usage_close(struct usage *usage, double seconds);

/* Without the curve. */
Pb__Use usage_describe(const struct usage *usage);
