#include "dispatcher/plan/supply.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/queue.h"

enum { MOST_QUEUES = 256, MOST_JOBS_OF_A_QUEUE = 4096 };

bool supply_would_do(const struct node_pool *pool, const struct job *job, struct error *why)
{
    if (pool->spec->removed || job->terms.kind == JOB_EVERYWHERE || job->terms.flags & JOB_STEP) {
        error_set(why, ENODEV, pool->spec->removed ? "it is being removed" : "it is not for this");
        return false;
    }

    uint64_t room = (uint64_t)fit_count(job, &pool->model, FIT_EVER, why) * pool->spec->nodes *
                    pool->spec->most;
    if (room == 0 || job->terms.kind != JOB_GANG || room >= job->tasks.count)
        return room > 0;
    error_set(why, ENODEV, "all its allocations have room for %" PRIu64 " tasks", room);
    return false;
}

const struct node_pool *supply_for(const struct job *job)
{
    NODE_POOLS_EACH (pool, job->state)
        if (supply_would_do(pool, job, NULL))
            return pool;
    return NULL;
}

static double tasks_that_could_start(const struct job *job)
{
    double ready = tasks_ready(&job->tasks), most = job->terms.most_running;

    return most > 0 ? fmin(ready, most - job->tasks.running) : ready;
}

/* How many of the queue's tasks could use new nodes. Its jobs are alike, so the first stands for
 * all. For a gang, the nodes that have already come stay idle until the rest do. */
static double tasks_in(const struct queue *queue)
{
    const struct job *first = queue_first(queue);
    double capped = (double)user_caps(first->state, first->user).slots - first->user->slots;
    double tasks = 0;

    for (size_t i = 0; i < queue->jobs.count && i < MOST_JOBS_OF_A_QUEUE; i++)
        tasks += tasks_that_could_start(((const struct job_plan *)queue->jobs.items[i])->job);
    tasks = fmin(tasks, floor(capped / fmax(first->needs->slots, 1)));
    if (first->terms.kind == JOB_GANG)
        tasks -= (double)gang_room(first, FIT_NOW).together;
    return fmax(tasks, 0);
}

struct plan_demand plan_demand_on(const struct plan *plan, const struct node_pool *pool)
{
    struct plan_demand demand = {0};
    const struct queue *queue = plan->queues;

    for (int looked = 0; queue && looked < MOST_QUEUES; queue = queue->hh.next, looked++) {
        const struct job *job = queue_first(queue);

        /* A job whose policy is leaving slots idle needs no more nodes. */
        if (queue->status == QUEUE_HESITANT || !supply_would_do(pool, job, NULL))
            continue;
        demand.nodes += tasks_in(queue) / fit_count(job, &pool->model, FIT_EVER, NULL);
        demand.for_gang |= job->terms.kind == JOB_GANG;
    }
    return demand;
}
