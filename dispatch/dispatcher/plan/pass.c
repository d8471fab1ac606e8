#include "dispatcher/plan/pass.h"

#include <math.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/order.h"
#include "dispatcher/plan/place.h"
#include "dispatcher/plan/queue.h"

/* A pass does a bounded amount of work. A refusal counts for more than a start, since it may have
 * examined every node. */
enum { WORK_PER_PASS = 4096, WORK_OF_REFUSAL = 16 };

/* Tasks much shorter than a round trip would leave slots idle, so a worker is sent this much work
 * ahead for each. */
static const double AHEAD_SECONDS = 0.016;
enum { MOST_AHEAD_PER_SLOT = 16 };

static struct user_plan *first_user(const struct plan *plan)
{
    struct user_plan *first = NULL;

    for (struct user_plan *user = plan->users; user; user = user->next)
        if (user->queues[QUEUE_AWAKE].count > 0 && user->capped_in_pass != plan->passes &&
            (!first || order_user_precedes(user, first)))
            first = user;
    return first;
}

/* How many tasks to send in advance for each slot. It is 0 unless no other job is waiting and this
 * one is far from its end. */
static unsigned allowance_ahead(const struct plan *plan, const struct job *job, uint64_t cap)
{
    const struct job_turns *own = job->plan->own;
    const struct job_terms *terms = &job->terms;

    if (!own || !own->policy || plan->queue_counts[QUEUE_AWAKE] > 1 ||
        plan->queue_counts[QUEUE_HESITANT] > 0 || cap != CAP_NONE || claim_is_large(job) ||
        terms->most_running > 0 || terms->halt_when != HALT_NEVER || terms->flags & JOB_NO_RERUN ||
        policy_task_seconds(own->policy) < 0 || plan->state->nodes.slots == 0)
        return 0;

    double per_slot = tasks_ready(&job->tasks) / (4.0 * (double)plan->state->nodes.slots);
    return (unsigned)fmin(
        fmin(AHEAD_SECONDS / policy_task_seconds(own->policy), MOST_AHEAD_PER_SLOT), per_slot);
}

static void park(struct plan *plan, struct job *job, struct policy_reason refusal)
{
    enum queue_status status = refusal.cause == POLICY_NO_NODE   ? QUEUE_UNUSABLE
                               : refusal.cause == POLICY_NO_ROOM ? QUEUE_FULL
                                                                 : QUEUE_HESITANT;

    if (!job->plan->queue)
        return;
    if (queue_is_outgrown(job)) {
        queue_update(plan, job);
        return;
    }
    job->plan->queue->refusal = refusal;
    queue_set_status(plan, job->plan->queue, status);
    if (status == QUEUE_FULL)
        claim_want(plan, job);
    else
        claim_withdraw(plan, job);
}

static double slots_wanted(const struct job *job, uint64_t cap)
{
    double cores = job->needs->packs && cap != CAP_NONE ? expect_next(job).cores : 0;

    return cores > 0 ? fmin(share_of(demand_slots(cores, 1)), fmax((double)cap, 1))
                     : (double)fit_slots_at_once(job);
}

/* Returns the work that it took, or 0 when nothing more can start. */
static unsigned serve_next(struct plan *plan)
{
    struct user_plan *user = first_user(plan);

    if (!user)
        return 0;
    struct job *job = queue_first(user->queues[QUEUE_AWAKE].items[0]);
    uint64_t cap = user_caps(plan->state, user->user).slots;
    double wanted = slots_wanted(job, cap);
    unsigned ahead = allowance_ahead(plan, job, cap);
    struct policy_reason refusal = {.cause = POLICY_NO_NODE};

    if (plan->state->nodes.free_slots == 0 && ahead == 0)
        return 0;
    /* The user is at their cap. Hold back their other jobs too, or small ones would keep this one
     * from ever fitting. */
    if (wanted <= (double)cap && user->user->slots + wanted > (double)cap) {
        user->capped_in_pass = plan->passes;
        if (user->claimant)
            claim_withdraw(plan, user->claimant);
        return 1;
    }
    if (wanted <= (double)cap &&
        (job->terms.kind == JOB_GANG ? gang_start(plan, job, &refusal)
                                     : place_task(plan, job, ahead, &refusal)))
        return 1;
    park(plan, job, refusal);
    return WORK_OF_REFUSAL;
}

bool pass_run(struct plan *plan)
{
    plan->passes++;
    for (unsigned work = 0, more; work < WORK_PER_PASS; work += more) {
        queues_wake_by_news(plan);
        more = plan->state->out_of_memory ? 0 : serve_next(plan);
        if (more == 0) {
            place_copies(plan);
            return true;
        }
    }
    return false;
}
