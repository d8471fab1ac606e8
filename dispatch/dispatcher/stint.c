#include "dispatcher/stint.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "dispatcher/job.h"

enum { MOST_SAMPLES = 256 };
static const double FIRST_SAMPLE_STEP = 0.2;

struct stint *stint_find(const struct job *job, const struct node *node)
{
    struct stint *stint;

    HASH_FIND_PTR(job->stints, &node, stint);
    return stint;
}

struct stint *stint_find_or_add(struct job *job, struct node *node)
{
    struct stint *stint = stint_find(job, node);

    if (stint || !(stint = malloc(sizeof *stint)))
        return stint;
    *stint = (struct stint){.job = job, .node = node, .sample_step = FIRST_SAMPLE_STEP};
    HASH_ADD_PTR(job->stints, node, stint);
    if (!HASH_ADD_FAILED(stint))
        return stint;
    free(stint);
    return NULL;
}

void stints_release(struct job *job)
{
    struct stint *stint = job->stints;

    HASH_CLEAR(hh, job->stints);
    for (struct stint *following; stint; stint = following) {
        following = stint->hh.next;
        pack_release(&stint->samples);
        free(stint->why_unfit);
        free(stint);
    }
}

static void thin(struct stint *stint)
{
    struct sample *samples = (struct sample *)stint->samples.data;

    for (size_t i = 0; i < MOST_SAMPLES / 2; i++)
        samples[i] = samples[2 * i];
    stint->samples.size = MOST_SAMPLES / 2 * sizeof *samples;
    stint->sample_step *= 2;
}

static bool is_same(const struct sample *a, const struct sample *b)
{
    return a->weight == b->weight && a->used == b->used &&
           (a->foreign == b->foreign || (isnan(a->foreign) && isnan(b->foreign)));
}

void stint_sample(struct stint *stint)
{
    struct policy_node state = node_for_policy(stint->node);
    struct sample sample = {.time = clock_wall(),
                            .weight = state.allowed ? (float)weight_live(&state) : 0,
                            .foreign = state.fresh ? (float)state.foreign_runnable : NAN,
                            .used = (float)state.busy_cpus};
    size_t count = stint->samples.size / sizeof sample;

    if (count > 0) {
        const struct sample *last = (const struct sample *)stint->samples.data + count - 1;

        if (sample.time < last->time + stint->sample_step || is_same(&sample, last))
            return;
    }
    if (count == MOST_SAMPLES)
        thin(stint);
    pack_raw(&stint->samples, &sample, sizeof sample);
}
