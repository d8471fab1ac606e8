#include "dispatcher/plan/faults.h"

#include <math.h>

#include "dispatcher/plan/fit.h"
#include "dispatcher/state/settle.h"

/* A streak of failures is blamed on the node once it is this unlikely, given the job's failure rate
 * elsewhere. The bar is higher on a node where the job has succeeded before, since there the tasks
 * themselves are more likely at fault. */
static const double UNLIKELY = 0.01, UNLIKELY_AFTER_SUCCESS = 1e-6;

/* A pause is as long as the streak has lasted, so it doubles with each trial that fails. */
static const double SHORTEST_PAUSE = 10, LONGEST_PAUSE = 600, PAUSE_WITHOUT_SUCCESS = 3600;

/* Wait this long before reporting a node: if the job fails everywhere, the other nodes will have
 * failed by then too. */
static const double REPORT_DELAY = 0.2;

/* How long to wait for the tasks of a node that is away: a fraction of their run time, within
 * bounds. */
static const double LEAST_PATIENCE = 5, MOST_PATIENCE = 300, PATIENCE_PART = 0.1;

/* A transient node that has been away for this long is gone for good. */
static const double TRANSIENT_SECONDS = 600;

/* ---- Failures ---- */

static bool has_healthy_node(const struct job *job, const struct tallies *tallies)
{
    TALLIES_EACH (tally, tallies)
        if (tally->streak < TALLY_BAD_STREAK && tally->running + tally->succeeded > 0 &&
            !tally_why_unfit(tally) &&
            fit_count_needs(job->needs, tally->node, FIT_ONCE_CLEAR, 0) > 0 &&
            job->terms.memory <= node_usable_memory(tally->node))
            return true;
    return false;
}

static bool speaks_against(const struct job *job, const struct tallies *tallies,
                           const struct node *node)
{
    const struct tally *tally = tallies->healthy > 0 ? tallies_find(tallies, node) : NULL;

    if (!tally || tally->streak < TALLY_BAD_STREAK || tally->last_failure < node->forgiven)
        return false;

    double pause =
        fmin(fmax(tally->last_failure - tally->streak_began, SHORTEST_PAUSE), LONGEST_PAUSE);
    if (tally->succeeded == 0 && tallies == &job->tallies)
        pause = PAUSE_WITHOUT_SUCCESS;
    /* After the pause, one task tries the node before the others follow. */
    if (tally->running > 0)
        pause *= 2;
    double failure_rate = (tallies->sporadic + 1.0) / (tallies->sporadic + tallies->healthy + 2.0);
    return job->state->now < tally->last_failure + pause &&
           pow(failure_rate, tally->streak) <
               (tally->succeeded > 0 ? UNLIKELY_AFTER_SUCCESS : UNLIKELY) &&
           has_healthy_node(job, tallies);
}

bool faults_avoids(const struct job *job, const struct node *node)
{
    return job_is_movable(job) &&
           speaks_against(job, job->tasks.count == 1 ? &job->user->tallies : &job->tallies, node);
}

static void accuse(struct node *node, struct job *job)
{
    struct node_plan *own = node->plan;
    bool is_second_user = own->accuser && own->accuser != job->user;

    own->accuser = job->user;
    if (!is_second_user || node->aside_until > 0)
        return;
    own->aside_seconds = fmin(fmax(2 * own->aside_seconds, SHORTEST_PAUSE), LONGEST_PAUSE);
    node_emit(node, &(Pb__SetAside){MESSAGE(set_aside), .seconds = own->aside_seconds});
}

void faults_report(struct job *job, struct tally *tally)
{
    if (tally->streak < TALLY_BAD_STREAK)
        tally->reported = false;
    if (tally->reported || job->tasks.count == 1 || !faults_avoids(job, tally->node))
        return;
    if (job->state->now < tally->last_failure + REPORT_DELAY) {
        job->plan->own->next_sample = 0;
        return;
    }
    tally->reported = true;
    job_notice(job, "%s gets no more of this job: it fails tasks that do not fail elsewhere",
               tally->node->name);
    accuse(tally->node, job);
}

/* ---- Nodes that need watching ---- */

static bool is_to_be_forgotten(const struct node *node)
{
    return node->listed && !node_is_connected(node) && (node->info->transient || node->closing);
}

static bool is_troubled(const struct node *node)
{
    return node->aside_until > 0 || (!node_is_connected(node) && node->attempts) ||
           is_to_be_forgotten(node);
}

static void watch(struct plan *plan, struct node *node)
{
    if (is_troubled(node) && !node->plan->watched)
        node->plan->watched = state_check(plan->state, array_push(&plan->troubled, node) == 0);
}

static void acquit(struct node *node)
{
    node->plan->accuser = NULL;
    node->plan->aside_seconds = 0;
}

void faults_hear(struct plan *plan, const struct change *change)
{
    const Pb__Event *event = change->event;
    const struct attempt *attempt = change->attempt;

    switch (event->kind_case) {
    case PB__EVENT__KIND_RECORD:
        if (attempt && attempt->tally->streak >= TALLY_BAD_STREAK && job_turns(change->job)) {
            change->job->plan->own->saw_bad_streak = true;
            change->job->plan->own->next_sample = 0;
        }
        if (attempt && attempt->slots > 0 &&
            task_succeeded(event->record->outcome, event->record->code))
            acquit(change->node);
        break;
    case PB__EVENT__KIND_PREPARED:
        if (text_of(event->prepared->why_unfit)[0] && job_turns(change->job))
            change->job->plan->own->found_unfit = true;
        break;
    case PB__EVENT__KIND_DRAINED:
        acquit(change->node);
        break;
    case PB__EVENT__KIND_NODE_GONE:
    case PB__EVENT__KIND_SET_ASIDE:
        watch(plan, change->node);
        break;
    case PB__EVENT__KIND_RESTARTED:
        NODES_EACH (node, plan->state)
            watch(plan, node);
        break;
    default:
        break;
    }
}

static bool is_overdue(const struct attempt *attempt)
{
    const struct node *node = attempt->node;
    double patience = PATIENCE_PART * (node->last_heard - attempt->since);

    /* After a restart thousands of workers reconnect at once, and this one may be waiting its
     * turn. */
    double since = node->presence == NODE_MISSING ? node->state->last_return : node->last_heard;
    double least = LEAST_PATIENCE + (node->state->has_standby ? PLAN_TAKEOVER_SECONDS : 0);
    return node->state->now - since > fmin(fmax(patience, least), MOST_PATIENCE);
}

static bool is_gone_for_good(const struct node *node)
{
    double now = node->state->now;

    return is_to_be_forgotten(node) && !node->attempts && !node->state->recovering &&
           (node->presence == NODE_LEFT || node->closing || (node->ends > 0 && now > node->ends) ||
            now - node->last_heard > TRANSIENT_SECONDS);
}

static void give_up_overdue(struct node *node)
{
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        if (attempt->aborted || is_overdue(attempt))
            settle_lost(attempt, !attempt->unconfirmed);
    }
}

void faults_sweep(struct plan *plan)
{
    for (size_t i = plan->troubled.count; i-- > 0;) {
        struct node *node = plan->troubled.items[i];

        if (node->aside_until > 0 && plan->state->now > node->aside_until)
            node_emit(node, &(Pb__SetAside){MESSAGE(set_aside)});
        if (!node_is_connected(node))
            give_up_overdue(node);
        if (is_gone_for_good(node))
            node_emit(node, &(Pb__Forgotten){MESSAGE(forgotten)});
        if (!is_troubled(node)) {
            node->plan->watched = false;
            plan->troubled.items[i] = plan->troubled.items[--plan->troubled.count];
        }
    }
}
