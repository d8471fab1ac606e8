#include "dispatcher/plan/deferred.h"

static bool begins_sooner(const void *a, const void *b)
{
    return ((const struct job_plan *)a)->job->terms.begin <
           ((const struct job_plan *)b)->job->terms.begin;
}

void deferred_add(struct plan *plan, struct job *job)
{
    job->plan->deferred =
        job_is_deferred(job) &&
        state_check(plan->state, heap_add(&plan->deferred, job->plan, begins_sooner) == 0);
}

void deferred_remove(struct plan *plan, struct job *job)
{
    if (job->plan->deferred)
        heap_remove(&plan->deferred, job->plan, begins_sooner);
    job->plan->deferred = false;
}

struct job *deferred_first_due(const struct plan *plan)
{
    const struct job_plan *first = plan->deferred.count > 0 ? plan->deferred.items[0] : NULL;

    return first && !job_is_deferred(first->job) ? first->job : NULL;
}
