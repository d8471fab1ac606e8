/* Receives events, and runs the plan's steps in order. */
#include "dispatcher/plan/plan.h"

#include <math.h>
#include <string.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/deadlock.h"
#include "dispatcher/plan/deferred.h"
#include "dispatcher/plan/faults.h"
#include "dispatcher/plan/loans.h"
#include "dispatcher/plan/move.h"
#include "dispatcher/plan/order.h"
#include "dispatcher/plan/pass.h"
#include "dispatcher/plan/place.h"
#include "dispatcher/plan/policies.h"
#include "dispatcher/plan/queue.h"
#include "dispatcher/plan/resize.h"
#include "dispatcher/plan/review.h"
#include "dispatcher/plan/yield.h"

/* After a restart, stop waiting for missing nodes once none has come back for this long. */
static const double RECOVERY_SECONDS = 3;

/* A job's nodes are sampled this often at first. Later the interval is the job's age divided by
 * this number. */
static const double FIRST_SAMPLE_STEP = 0.2, SAMPLES_PER_AGE = 128;

/* The most nodes of one job that are sampled in a second. */
static const double NODES_A_SECOND = 1000;

/* Load changes all the time, so a policy that is leaving slots idle is asked again at most this
 * often. */
static const double RETHINK_SECONDS = 0.02;

struct job_turns *job_turns(struct job *job)
{
    struct job_turns **own = &job->plan->own;

    if (!*own && (*own = state_alloc(job->state, sizeof **own)))
        **own = (struct job_turns){.job = job, .behind_job = job->id, .claiming_since = NAN};
    return *own;
}

static bool meet_node(struct node *node)
{
    return node->plan || (node->plan = state_alloc(node->state, sizeof *node->plan));
}

static bool meet_needs(struct needs *needs)
{
    if (!needs->plan && !(needs->plan = state_alloc(needs->user->state, sizeof *needs->plan)))
        return false;
    needs->plan->jobs++;
    return true;
}

static void forget_needs(struct needs *needs)
{
    if (!needs->plan || --needs->plan->jobs > 0)
        return;
    policy_destroy(needs->plan->nodes);
    free(needs->plan);
    needs->plan = NULL;
}

static bool meet_job(struct plan *plan, struct job *job)
{
    struct user *user = job->user;

    if (!user->plan && (user->plan = malloc(sizeof *user->plan)))
        *user->plan = (struct user_plan){.user = user, .recent_at = NAN};
    if (!user->plan || !meet_needs(job->needs) || !(job->plan = malloc(sizeof *job->plan)))
        return state_check(job->state, false);
    *job->plan = (struct job_plan){.job = job};
    loans_meet_job(plan, job);
    return true;
}

static void forget_job(struct plan *plan, struct job *job)
{
    if (!job->plan)
        return;
    claim_withdraw(plan, job);
    deferred_remove(plan, job);
    queue_leave(plan, job);
    place_forget(plan, job);
    free(job->plan->own);
    free(job->plan);
    job->plan = NULL;
    forget_needs(job->needs);
}

/* Call it after anything that may change whether the job waits, or let it begin or end. */
static void reconsider(struct plan *plan, struct job *job)
{
    if (!job || !job->plan)
        return;
    deferred_remove(plan, job);
    queue_update(plan, job);
    deferred_add(plan, job);
    if (!job->plan->queue)
        claim_withdraw(plan, job);
    place_note_progress(plan, job);
    if (review_is_due(job))
        state_check(plan->state, array_push(&plan->reviews, job->id) == 0);
}

static void reconsider_all(struct plan *plan)
{
    ARRAY_EACH (entry, &plan->state->jobs.all.entries)
        reconsider(plan, entry->job);
}

static void hear_metric(struct plan *plan, const struct change *change)
{
    const Pb__Measured *measured = change->event->measured;
    struct node *node = change->node;
    double now = plan->state->now;

    if (node && strcmp(text_of(measured->metric), METRIC_FOREIGN_RUNNABLE) == 0)
        node->plan->foreign_new =
            load_note(&node->plan->load_history, node->load.foreign_runnable, now);
    if (plan->queue_counts[QUEUE_HESITANT] > 0)
        plan->hesitant_at = fmin(plan->hesitant_at, now + RETHINK_SECONDS);
}

static void hear_modified(struct plan *plan, struct job *job, struct needs *former)
{
    if (!job->plan || !meet_needs(job->needs))
        return;
    claim_withdraw(plan, job);
    queue_leave(plan, job);
    if (job->needs != former)
        policies_start_over(job);
    forget_needs(former);
    reconsider(plan, job);
}

static void on_change(void *context, const struct change *change)
{
    struct plan *plan = context;

    if (change->node && !meet_node(change->node))
        return;
    faults_hear(plan, change);
    policies_hear(change);
    resize_hear(plan, change);
    moves_hear(plan, change);
    yield_hear(plan, change);
    loans_hear(plan, change);

    switch (change->event->kind_case) {
    case PB__EVENT__KIND_SUBMITTED:
        if (meet_job(plan, change->job))
            reconsider(plan, change->job);
        break;
    case PB__EVENT__KIND_FINISHED:
    case PB__EVENT__KIND_RECORD:
    case PB__EVENT__KIND_DROPPED:
        if (change->attempt && job_turns(change->job)) {
            order_end_turn(plan, change->job->plan->own);
            queue_note_news(plan, change->node, NODE_FREED);
        }
        /* fall through */
    case PB__EVENT__KIND_ASSIGNED:
    case PB__EVENT__KIND_RESIZED:
    case PB__EVENT__KIND_TASKS:
    case PB__EVENT__KIND_INPUT_CLOSED:
    case PB__EVENT__KIND_PREPARED:
    case PB__EVENT__KIND_HOLD:
    case PB__EVENT__KIND_NOTIFIED:
    case PB__EVENT__KIND_STOPPED:
        reconsider(plan, change->job);
        break;
    case PB__EVENT__KIND_JOB_ENDED:
        forget_job(plan, change->job);
        break;
    case PB__EVENT__KIND_MODIFIED:
        hear_modified(plan, change->job, change->former_needs);
        break;
    case PB__EVENT__KIND_NODE_JOINED:
    case PB__EVENT__KIND_NODE_GONE:
    case PB__EVENT__KIND_DRAINED:
    case PB__EVENT__KIND_SET_ASIDE:
    case PB__EVENT__KIND_BACKLOGGED:
    case PB__EVENT__KIND_FOREIGN_GPUS:
    case PB__EVENT__KIND_PAUSE:
        queue_note_news(plan, change->node, NODE_ADMITS_MORE);
        break;
    case PB__EVENT__KIND_MEASURED:
        hear_metric(plan, change);
        break;
    case PB__EVENT__KIND_RESTARTED:
    case PB__EVENT__KIND_RECOVERED:
        reconsider_all(plan);
        break;
    default:
        break;
    }
    ARRAY_EACH (id, &plan->state->affected)
        reconsider(plan, jobs_find(plan->state, *id));
}

/* Any reviews that these cause wait for the next run, so that other subscribers get the events
 * first. */
static void run_reviews(struct plan *plan)
{
    size_t count = plan->reviews.count;

    for (size_t i = 0; i < count; i++) {
        struct job *job = jobs_find(plan->state, plan->reviews.items[i]);
        if (job && review_is_due(job))
            review(job);
    }
    plan->reviews.count -= count;
    if (plan->reviews.count > 0)
        memmove(plan->reviews.items, plan->reviews.items + count,
                plan->reviews.count * sizeof *plan->reviews.items);
}

/* Each node that is passed over adds samples to the journal, so their number is limited. */
enum { MOST_PASSED_OVER = 16, MOST_NODES_TO_ADD_TO = 64 };

/* Nodes that have a free slot, and other load that may keep tasks away. */
struct loaded_nodes {
    bool known;
    size_t count;
    struct node *nodes[MOST_PASSED_OVER];
};

static void find_loaded_nodes(const struct state *state, struct loaded_nodes *loaded)
{
    loaded->known = true;
    NODES_EACH (node, state)
        if (loaded->count < MOST_PASSED_OVER && node->free_slots >= 1 && plan_view_of(node).fresh &&
            plan_view_of(node).foreign_runnable >= 1)
            loaded->nodes[loaded->count++] = node;
}

/* So that the job's page can show why they got nothing. */
static void sample_passed_over(struct job *job, struct loaded_nodes *loaded)
{
    if (job->tasks.count < 2 || HASH_COUNT(job->tallies.by_node) > MOST_NODES_TO_ADD_TO)
        return;
    if (!loaded->known)
        find_loaded_nodes(job->state, loaded);
    for (size_t i = 0; i < loaded->count; i++)
        if (!tallies_find(&job->tallies, loaded->nodes[i]) && plan_could_run(job, loaded->nodes[i]))
            place_sample(job, loaded->nodes[i]);
}

static void sample_busy_jobs(struct plan *plan)
{
    const struct state *state = plan->state;
    struct loaded_nodes loaded = {0};

    for (struct job *job = state->jobs.busy; job; job = job->next) {
        struct job_turns *own = job_turns(job);
        if (!own || state->now < own->next_sample ||
            (plan->settings.without_samples && !own->saw_bad_streak))
            continue;

        double least_step =
            fmax(FIRST_SAMPLE_STEP, HASH_COUNT(job->tallies.by_node) / NODES_A_SECOND);
        own->next_sample =
            state->now + fmax(least_step, (state->time - job->started) / SAMPLES_PER_AGE);
        TALLIES_EACH (tally, &job->tallies) {
            if (!plan->settings.without_samples)
                place_sample(job, tally->node);
            faults_report(job, tally);
        }
        if (!plan->settings.without_samples)
            sample_passed_over(job, &loaded);
    }
}

static void sweep(struct plan *plan)
{
    plan->sweep_at = plan->state->now + plan->settings.sweep_seconds;
    faults_sweep(plan);
    sample_busy_jobs(plan);
    yield_sweep(plan);
    loans_sweep(plan);
    deadlocks_sweep(plan);
    claims_sweep(plan);
    queues_sweep(plan);
}

static bool needs_sweeps(const struct plan *plan)
{
    return plan->state->jobs.busy || plan->troubled.count > 0 || plan->yielding.count > 0 ||
           plan->deferred.count > 0 || plan->loans || plan->state->recovering ||
           HASH_COUNT(plan->queues) > plan->queue_counts[QUEUE_AWAKE];
}

double plan_run(struct plan *plan)
{
    struct state *state = plan->state;

    if (state->recovering &&
        (state->nodes.missing == 0 || state->now > state->last_return + RECOVERY_SECONDS))
        state_emit(state, NULL, NULL, 0, &(Pb__Recovered){MESSAGE(recovered)});
    for (struct job *job; (job = deferred_first_due(plan));)
        reconsider(plan, job);
    run_reviews(plan);
    resize_run(plan);

    bool sweeping = state->now >= plan->sweep_at;
    if (sweeping)
        sweep(plan);
    if (state->now >= plan->hesitant_at) {
        plan->hesitant_at = INFINITY;
        queues_wake_hesitant(plan);
    }

    bool is_through = pass_run(plan);
    loans_run(plan);
    if (!is_through || plan->reviews.count > 0)
        return state->now;
    if (sweeping)
        moves_sweep(plan);
    return fmin(plan->hesitant_at, needs_sweeps(plan) ? plan->sweep_at : INFINITY);
}

struct plan *plan_create(struct state *state, const struct plan_settings *settings)
{
    struct plan *plan = malloc(sizeof *plan);

    if (!plan)
        return NULL;
    *plan = (struct plan){.state = state, .settings = *settings, .hesitant_at = INFINITY};
    NODES_EACH (node, state)
        meet_node(node);
    ARRAY_EACH (entry, &state->jobs.all.entries)
        if (entry->job && !job_has_ended(entry->job))
            meet_job(plan, entry->job);
    if (!state->out_of_memory && state_subscribe(state, on_change, plan) == 0)
        return plan;
    plan_destroy(plan);
    return NULL;
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;

    /* From the newest, which are at the bottom of their queues. */
    struct job_index *jobs = &plan->state->jobs.all;
    size_t cursor = job_index_seek(jobs, UINT64_MAX);
    for (struct job *job; (job = job_index_previous(jobs, &cursor));)
        forget_job(plan, job);
    USERS_EACH (user, plan->state) {
        for (int status = 0; user->plan && status < QUEUE_STATUSES; status++)
            array_release(&user->plan->queues[status]);
        free(user->plan);
    }
    NODES_EACH (node, plan->state)
        free(node->plan);
    array_release(&plan->deferred);
    loans_release(plan);
    array_release(&plan->news);
    array_release(&plan->reviews);
    array_release(&plan->troubled);
    array_release(&plan->measured);
    array_release(&plan->starved);
    array_release(&plan->yielding);
    free(plan);
}
