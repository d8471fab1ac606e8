#include "dispatcher/plan/resize.h"

#include <math.h>

#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/queue.h"
#include "policy/packing.h"

/* A task's CPU use is averaged over a fraction of its age, but over a time within these bounds. */
static const double SHORTEST_MEMORY = 0.1, LONGEST_MEMORY = 10, MEMORY_PART = 0.25;

/* Percent of the time in which some task of the node is stalled. */
static const double IO_PRESSURE = 40, MEMORY_PRESSURE = 10;

/* The most runnable threads of our own tasks for each slot. This shows CPU pressure sooner than the
 * kernel's average does, and it is about this node alone even where several share a machine. */
static const double CROWDED = 2.5;

/* After a task has given way, the others there get this long to show what they use. */
static const double SHORT_SECONDS = 0.2;

double resize_cores(const struct attempt *attempt)
{
    return demand_cores((struct cpu_use){1, attempt->plan.cpu, attempt->plan.wait});
}

bool resize_backs_off(const struct job *job, const struct node *node)
{
    const struct experience *experience = experience_of(job);
    const struct packing *packing = experience ? experience->packing : NULL;
    const struct node_load *load = &node->load;

    if (packing && packing->limit > 0 && experience->attempts >= packing->limit)
        return true;
    return node->plan->runnable > CROWDED * node->info->slots ||
           (node->fresh &&
            (load->io_pressure > IO_PRESSURE || load->memory_pressure > MEMORY_PRESSURE));
}

/* ---- Hearing ---- */

static void set_cpu_use(struct attempt *attempt, double cpu, double wait)
{
    struct attempt_plan *own = &attempt->plan;
    double before = (double)own->cpu + own->wait;

    own->cpu = (float)cpu;
    own->wait = (float)wait;
    attempt->node->plan->runnable += (double)own->cpu + own->wait - before;
}

static void follow_cpu_use(struct attempt *attempt)
{
    const struct attempt_plan *own = &attempt->plan;
    double memory = fmin(fmax(MEMORY_PART * attempt->seconds, SHORTEST_MEMORY), LONGEST_MEMORY);
    double weight = attempt->now.span / (attempt->now.span + memory);
    double cpu = own->measured ? own->cpu : attempt->share;

    set_cpu_use(attempt, cpu + weight * (attempt->now.cpu - cpu),
                own->wait + weight * (attempt->now.wait - own->wait));
    attempt->plan.measured = true;
}

static void note_success(const struct attempt *attempt)
{
    const struct job *job = attempt->job;
    struct experience *experience = job->needs->packs ? experience_of(job) : NULL;

    if (!experience || (!experience->packing && attempt->share >= 1))
        return;
    if (!experience->packing &&
        !(experience->packing = state_alloc(job->state, sizeof *experience->packing)))
        return;
    packing_note(experience->packing, job->state->now, attempt->seconds, experience->attempts + 1,
                 job->experience ? tasks_waiting(&job->tasks)
                                 : job->user->unfinished - job->user->running);
}

void resize_hear(struct plan *plan, const struct change *change)
{
    struct attempt *attempt = change->attempt;

    if (!attempt || attempt->slots == 0)
        return;
    switch (change->event->kind_case) {
    case PB__EVENT__KIND_RUNNING:
        follow_cpu_use(attempt);
        state_check(plan->state, array_push(&plan->measured, attempt->id) == 0);
        break;
    case PB__EVENT__KIND_FINISHED:
        if (attempt->outcome == TASK_GAVE_WAY)
            attempt->node->plan->short_until = plan->state->now + SHORT_SECONDS;
        if (task_succeeded(attempt->outcome, attempt->code))
            note_success(attempt);
        /* fall through */
    case PB__EVENT__KIND_RECORD:
    case PB__EVENT__KIND_DROPPED:
        set_cpu_use(attempt, 0, 0);
        break;
    default:
        break;
    }
}

/* ---- Resizing ---- */

/* One that waits and computes by turns looks idle most of the time. Others like it show better what
 * it takes on the whole. */
static bool runs_as_expected(const struct attempt *attempt, const struct expectation *expected)
{
    return expected->alike && demand_slots(expected->cores, 1) < 1 &&
           attempt->seconds - attempt->use.wait_seconds < 3 * expected->seconds &&
           attempt->use.cpu_seconds < 1.5 * expected->cores * expected->seconds + SHORTEST_MEMORY;
}

static double share_for(const struct attempt *attempt, const struct expectation *expected)
{
    if (!attempt->job->needs->packs)
        return attempt->share;
    return fit_share(attempt->node,
                     runs_as_expected(attempt, expected) ? expected->cores : resize_cores(attempt));
}

static uint64_t memory_for(const struct attempt *attempt, const struct expectation *expected)
{
    double own = (double)expect_memory_for((double)attempt->use.peak_memory);
    double seconds = attempt->seconds - attempt->use.wait_seconds;

    if (attempt->job->terms.memory > 0)
        return attempt->memory;
    if (expected->settles_after > 0 && seconds > expected->settles_after + attempt->use.peak_at)
        return (uint64_t)own;
    return (uint64_t)fmax(
        fmax(own, attempt->placement.memory),
        fmin((double)expected->memory, (double)node_usable_memory(attempt->node)));
}

static void resize(struct plan *plan, struct attempt *attempt)
{
    struct expectation expected = expect_task(attempt->job, attempt->index);
    Pb__Resized resized = {MESSAGE(resized), .share = (float)share_for(attempt, &expected),
                           .memory = memory_for(attempt, &expected)};
    bool frees = resized.share < attempt->share || resized.memory < attempt->memory;

    if (resized.share != attempt->share || resized.memory != attempt->memory)
        attempt_emit(attempt, &resized);
    if (frees)
        queue_note_news(plan, attempt->node, NODE_FREED);
}

void resize_run(struct plan *plan)
{
    ARRAY_EACH (id, &plan->measured) {
        struct attempt *attempt = attempts_find(plan->state, *id);

        if (attempt && attempt->stage == ATTEMPT_RUNNING)
            resize(plan, attempt);
    }
    plan->measured.count = 0;
}
