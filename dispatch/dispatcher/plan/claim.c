#include "dispatcher/plan/claim.h"

#include <math.h>
#include <utlist.h>

#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/order.h"
#include "dispatcher/plan/queue.h"
#include "dispatcher/plan/vacancy.h"

bool claim_is_large(const struct job *job)
{
    const struct nodes *nodes = &job->state->nodes;

    if (fit_slots_at_once(job) > 1 || job->needs->exclusive || job->terms.memory > 0 ||
        job->needs->resources.count > 0)
        return true;

    struct expectation expected = expect_next(job);
    double slots = job->needs->packs && expected.cores > 0 ? demand_slots(expected.cores, 1) : 1;
    return slots > 1 || (slots == 1 && nodes->resized_tasks > 0) ||
           (double)expected.memory > (double)nodes->memory / (double)(nodes->slots + 1);
}

bool claim_could_be_met(const struct job *job)
{
    return job->terms.kind == JOB_GANG ? gang_room(job, FIT_ONCE_CLEAR).together >= job->tasks.count
                                       : fit_any_node(job, FIT_ONCE_CLEAR, NULL);
}

static double clear_by(const struct node *node)
{
    struct node_plan *own = node->plan;

    if (isnan(own->clear_by))
        own->clear_by = vacancy_time(own->claim->job, node, own->claimed_tasks);
    return own->clear_by;
}

static void outdate(const struct node *node)
{
    node->plan->clear_by = node->plan->claim->start_by = NAN;
}

static double start_by(struct claim *claim)
{
    if (isnan(claim->start_by)) {
        claim->start_by = claim->job->state->now;
        ARRAY_EACH (node, &claim->nodes)
            claim->start_by = fmax(claim->start_by, clear_by(*node));
    }
    return claim->start_by;
}

bool claim_binds(struct claim *claim, const struct job *job)
{
    const struct job_turns *own = job_turns_if_any(job);
    double limit = job_time_limit(job);

    if (claim->job == job || job->needs->slots == 0)
        return false;
    if (isfinite(limit) && job->state->now + limit + job->terms.grace <= start_by(claim))
        return false;
    return (own && own->sparing_claims) || !order_precedes(job, claim->job);
}

const struct job *plan_claimant_beside(const struct job *job)
{
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        const struct claim *claim = attempt->node->plan->claim;

        if (claim && claim->job->user != job->user)
            return claim->job;
    }
    return NULL;
}

/* ---- Making and dropping ---- */

static void drop(struct plan *plan, struct claim *claim)
{
    struct job *job = claim->job;

    ARRAY_EACH (node, &claim->nodes) {
        (*node)->plan->claim = NULL;
        queue_note_news(plan, *node, NODE_FREED);
    }
    if (job->user->plan->claimant == job)
        job->user->plan->claimant = NULL;
    job->plan->own->claim = NULL;
    DL_DELETE(plan->claims, claim);
    array_release(&claim->nodes);
    free(claim);
}

void claim_withdraw(struct plan *plan, struct job *job)
{
    struct job_turns *own = job->plan->own;

    if (job->user->plan->wanting == job)
        job->user->plan->wanting = NULL;
    if (!own)
        return;
    own->claiming_since = NAN;
    if (own->claim)
        drop(plan, own->claim);
}

static struct claim *begin(struct plan *plan, struct job *job)
{
    struct job_turns *own = job_turns(job);
    struct claim *claim = own ? state_alloc(plan->state, sizeof *claim) : NULL;

    if (!claim)
        return NULL;
    if (own->claim)
        drop(plan, own->claim);
    *claim = (struct claim){.job = job, .slots = fit_slots_at_once(job), .start_by = NAN};
    DL_APPEND(plan->claims, claim);
    own->claim = claim;
    if (isnan(own->claiming_since))
        own->claiming_since = plan->state->now;
    return claim;
}

static void renew(struct plan *plan, struct claim *claim)
{
    struct job *job = claim->job;

    drop(plan, claim);
    claim_want(plan, job);
}

/* Any other job's claim on the node is dropped, and made again elsewhere. */
static void extend(struct plan *plan, struct claim *claim, struct node *node, unsigned tasks)
{
    if (node->plan->claim != claim) {
        if (!state_check(plan->state, array_push(&claim->nodes, node) == 0))
            return;
        if (node->plan->claim)
            renew(plan, node->plan->claim);
        node->plan->claim = claim;
        node->plan->claimed_tasks = 0;
    }
    node->plan->claimed_tasks += tasks;
    outdate(node);
}

static bool may_take(const struct job *job, const struct node *node)
{
    const struct claim *other = node->plan->claim;

    return !other || (other->job != job && order_precedes(job, other->job));
}

void claim_shares(struct plan *plan, struct job *job, const gang_shares *shares)
{
    bool has_all = job->plan->own->claim;

    ARRAY_EACH (share, shares)
        has_all &= !may_take(job, share->node);
    if (has_all)
        return;

    struct claim *claim = begin(plan, job);
    ARRAY_EACH (share, shares) {
        if (claim && may_take(job, share->node))
            extend(plan, claim, share->node, share->tasks);
    }
}

void claim_give_up_shares(struct plan *plan, struct job *job)
{
    if (job->plan->own->claim && job->user->plan->claimant != job)
        drop(plan, job->plan->own->claim);
}

static bool leaves_half(const struct plan *plan, const struct job *job)
{
    uint64_t ahead = 0;

    for (const struct claim *claim = plan->claims; claim; claim = claim->next)
        if (claim->job != job && !order_precedes(job, claim->job))
            ahead += claim->slots;
    return ahead == 0 || 2 * (ahead + fit_slots_at_once(job)) <= plan->state->nodes.slots;
}

static void drop_excess(struct plan *plan)
{
    for (struct claim *claim = plan->claims, *following; claim; claim = following) {
        following = claim->next;
        if (claim->job->user->plan->claimant == claim->job && !leaves_half(plan, claim->job))
            drop(plan, claim);
    }
}

static bool make(struct plan *plan, struct job *job)
{
    struct user_plan *user = job->user->plan;
    vacancies found = {0};

    if (!leaves_half(plan, job))
        return false;
    if (!vacancies_find_soonest(job, &found)) {
        /* Park a job that can never fit, or it would keep asking for its user's only claim. */
        if (!claim_could_be_met(job)) {
            queue_set_status(plan, job->plan->queue, QUEUE_UNUSABLE);
            claim_withdraw(plan, job);
        }
        array_release(&found);
        return false;
    }
    if (user->claimant)
        drop(plan, user->claimant->plan->own->claim);

    struct claim *claim = begin(plan, job);
    if (claim) {
        user->claimant = job;
        ARRAY_EACH (vacancy, &found)
            extend(plan, claim, vacancy->node, 1);
        drop_excess(plan);
    }
    array_release(&found);
    return claim;
}

void claim_want(struct plan *plan, struct job *job)
{
    struct user_plan *user = job->user->plan;
    const struct job_turns *own = job->plan->own;

    if (!claim_is_large(job) || (own && own->claim) ||
        (user->claimant && !order_job_precedes(job, user->claimant)) ||
        (user->wanting && !order_job_precedes(job, user->wanting)))
        return;
    /* Count its wait from now, not from when it gets a claim: others may hold all that are
     * allowed. */
    if (job_turns(job) && isnan(job->plan->own->claiming_since))
        job->plan->own->claiming_since = plan->state->now;
    user->wanting = job;
    plan->claims_wanted = true;
}

bool claims_make_wanted(struct plan *plan, const struct job *starting)
{
    bool made = false;

    /* This loop ends, since a claim displaces only claims that are behind it in line. */
    while (plan->claims_wanted) {
        plan->claims_wanted = false;
        for (struct user_plan *user = plan->users; user; user = user->next) {
            struct job *job = user->wanting;

            user->wanting = NULL;
            if (job && job != starting)
                made |= make(plan, job);
        }
    }
    return made;
}

/* ---- Keeping up ---- */

static unsigned tasks_with_room(const struct job *job, const struct node *node)
{
    struct room room = room_on(node, job->needs, FIT_NOW);

    return room_count(&room, job->needs, fit_amount(job, node));
}

/* The claim's node that will be clear last, or NULL if all are. */
static struct node **last_to_clear(const struct claim *claim)
{
    struct node **last = NULL;

    ARRAY_EACH (node, &claim->nodes)
        if (tasks_with_room(claim->job, *node) < (*node)->plan->claimed_tasks &&
            (!last || clear_by(*node) > clear_by(*last)))
            last = node;
    return last;
}

static bool can_move_to(const struct claim *claim, const struct node *node)
{
    const struct job *job = claim->job;

    return job->terms.kind == JOB_GANG && job->needs->per_node == 0 && claim->nodes.count > 0 &&
           tasks_with_room(job, node) > (node->plan->claim ? node->plan->claimed_tasks : 0) &&
           fit_count(job, node, FIT_ONCE_CLEAR, NULL) > 0 &&
           (gang_same_network(node, claim->nodes.items[0]) ||
            !gang_keeps_to_one_network(job, FIT_ONCE_CLEAR));
}

/* Tasks end long before their limits, and in no known order. If a gang waited for the particular
 * tasks that it first picked, its other slots would stay idle until the last of those ended. */
static void move_to_free_room(struct plan *plan, struct node *node)
{
    struct claim *claim = node->plan->claim;

    for (struct claim *other = plan->claims; other && !node->plan->claim; other = other->next)
        if (can_move_to(other, node) && (!claim || order_precedes(other->job, claim->job)))
            claim = other;
    for (struct node **last; claim && can_move_to(claim, node) && (last = last_to_clear(claim));) {
        outdate(*last);
        if (--(*last)->plan->claimed_tasks == 0) {
            (*last)->plan->claim = NULL;
            *last = claim->nodes.items[--claim->nodes.count];
        }
        extend(plan, claim, node, 1);
    }
}

void claim_note_news(struct plan *plan, struct node *node)
{
    if (node->plan->claim)
        outdate(node);
    move_to_free_room(plan, node);

    const struct claim *claim = node->plan->claim;
    if (!claim)
        return;
    if (claim->job->user->plan->claimant == claim->job && claim->job->plan->queue)
        queue_set_status(plan, claim->job->plan->queue, QUEUE_AWAKE);
}

static bool can_be_met(const struct claim *claim)
{
    ARRAY_EACH (node, &claim->nodes)
        if (fit_count(claim->job, *node, FIT_ONCE_CLEAR, NULL) < (*node)->plan->claimed_tasks)
            return false;
    return true;
}

void claims_sweep(struct plan *plan)
{
    for (struct claim *claim = plan->claims, *following; claim; claim = following) {
        following = claim->next;
        ARRAY_EACH (node, &claim->nodes)
            outdate(*node);
        if (!can_be_met(claim))
            renew(plan, claim);
    }
}
