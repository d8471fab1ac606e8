#include "dispatcher/plan/move.h"

#include <math.h>

#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/resize.h"

/* Fractions of the speed that a task would have with all the CPU that it wants. */
static const double STARVED = 0.6, FED = 0.75;

/* Load may pass. So before a move it must have lasted this long, and also a fraction of the work
 * that the move would lose. */
static const double LEAST_PATIENCE = 3, PATIENCE_PART = 0.5;

/* Starting again must promise to take at most this part of the time, since forecasts err. */
static const double MARGIN = 0.8;

/* The fraction of its work that a move loses, if a task is warned in time to save its state. */
static const double LOST_DESPITE_WARNING = 0.1;

enum { MOST_MOVES = 3, LOOKS_PER_SWEEP = 32, NODES_PER_LOOK = 256 };

static double pace_of(double cpu, double wait)
{
    return demand_seconds((struct cpu_use){1, cpu, wait});
}

static double starved_seconds(const struct attempt *attempt)
{
    double since = attempt->plan.starved_since;

    return since > 0 && attempt->stage == ATTEMPT_RUNNING ? attempt->job->state->now - since : 0;
}

bool plan_is_starved(const struct attempt *attempt)
{
    return starved_seconds(attempt) >= LEAST_PATIENCE;
}

static void note_pace(struct plan *plan, struct attempt *attempt)
{
    struct attempt_plan *own = &attempt->plan;
    double pace = pace_of(attempt->now.cpu, attempt->now.wait);

    if (pace > FED)
        own->starved_since = 0;
    else if (pace < STARVED && own->starved_since == 0)
        own->starved_since = fmax(plan->state->now - attempt->now.span, 1e-9);
    if (own->starved_since > 0 && !own->watched && job_is_auto(attempt->job))
        own->watched = state_check(plan->state, array_push(&plan->starved, attempt->id) == 0);
}

void moves_hear(struct plan *plan, const struct change *change)
{
    struct attempt *attempt = change->attempt;
    unsigned kind = change->event->kind_case;

    if (kind == PB__EVENT__KIND_RUNNING && attempt->slots > 0)
        note_pace(plan, attempt);
    if ((kind == PB__EVENT__KIND_RECORD || kind == PB__EVENT__KIND_DROPPED) && attempt &&
        attempt->plan.moving_to)
        attempt->plan.moving_to->plan->incoming--;
}

/* ---- Evicting ---- */

/* A worker that measures nothing is of the first release, and cannot evict. */
static bool can_be_evicted(const struct attempt *attempt)
{
    return attempt->stage == ATTEMPT_RUNNING && attempt->slots > 0 && !attempt->evicted &&
           !attempt->aborted && use_is_measured(&attempt->use) && node_is_connected(attempt->node);
}

static bool may_move(const struct attempt *attempt)
{
    const struct job *job = attempt->job;

    if (job_is_held_back(job))
        return false;
    if (job->terms.kind != JOB_GANG)
        return job_may_rerun(job) && can_be_evicted(attempt) && attempt_task(attempt)->copies == 1;
    for (const struct attempt *rank = job->attempts; rank; rank = rank->job_next)
        if (!can_be_evicted(rank))
            return false;
    return job_is_auto(job) && !job_is_stopped(job) && !job->has_grown &&
           !(job->terms.flags & (JOB_STEP | JOB_ALLOCATION)) &&
           job->tasks.running == job->tasks.count;
}

static void evict(const struct attempt *attempt, enum move_cause cause)
{
    bool gang = attempt->job->terms.kind == JOB_GANG;

    for (const struct attempt *each = gang ? attempt->job->attempts : attempt; each;
         each = gang ? each->job_next : NULL) {
        bool starved = each->plan.starved_since > 0;

        attempt_emit(each, &(Pb__Evict){MESSAGE(evict), .starved = starved,
                                        .cause = cause == MOVE_STARVED && !starved ? MOVE_WITH_GANG
                                                                                   : cause});
    }
}

void move_away(struct attempt *attempt)
{
    const struct job *job = attempt->job;

    if (may_move(attempt) &&
        (job->terms.kind == JOB_GANG ? gang_room(job, FIT_ONCE_CLEAR).together >= job->tasks.count
                                     : fit_any_node(job, FIT_ONCE_CLEAR, attempt->node)))
        evict(attempt, MOVE_FOR_OWNER);
}

/* ---- Whether it pays ---- */

static bool has_left(const struct attempt *attempt, const struct node *node)
{
    return node == attempt->node || tasks_has_left(&attempt->job->tasks, attempt->index, node);
}

/* Sets the pace that the task would have there. NULL if no node has room. */
static struct node *best_target(const struct attempt *attempt, double *pace)
{
    struct job *job = attempt->job;
    double cores = fmax(resize_cores(attempt), 1);
    struct node *best = NULL, *node = job->state->nodes.free;

    job->plan->own->next_task = attempt->index;
    for (int i = 0; node && i < NODES_PER_LOOK; i++, node = node->next_free) {
        struct policy_node view = plan_view_of(node);

        view.busy_cpus += node->plan->incoming * cores;
        if (weight_next_rate(&view, cores) > *pace && !has_left(attempt, node) &&
            view.slots - view.busy_cpus >= fit_share(node, cores) - 0.5 &&
            fit_count(job, node, FIT_NOW, NULL) > node->plan->incoming) {
            best = node;
            *pace = weight_next_rate(&view, cores);
        }
    }
    return best;
}

/* Tasks that were packed while they slept may all begin to compute. That does not slow their job as
 * a whole, but it can break a time limit, and it takes CPU from other jobs' slots. */
static bool is_in_the_way(const struct attempt *attempt)
{
    const struct node *node = attempt->node;
    bool hurts = isfinite(job_time_limit(attempt->job));
    double staying = 0;

    if (!attempt->job->needs->packs || attempt->placement.share >= attempt->share)
        return false;
    for (const struct attempt *other = node->attempts; other; other = other->next) {
        hurts |= other->slots > 0 &&
                 (other->job->user != attempt->job->user || !other->job->needs->packs);
        if (other->id < attempt->id && !other->evicted && attempt_holds_room(other))
            staying += other->share;
    }
    return hurts && staying >= node->info->slots;
}

/* No slots are kept for a gang that moves, so it moves only while nothing else does. */
static bool must_wait_its_turn(const struct plan *plan, const struct job *job)
{
    ARRAY_EACH (id, &plan->starved) {
        const struct attempt *other = attempts_find(plan->state, *id);

        if (other && other->evicted && (job->terms.kind == JOB_GANG || other->job->moving))
            return true;
    }
    return false;
}

static void consider(const struct plan *plan, struct attempt *attempt)
{
    const struct job *job = attempt->job;
    const struct use *use = &attempt->use;
    uint32_t moves = tasks_count_outcomes(&job->tasks, attempt->index, TASK_MOVED);
    double done =
        demand_seconds((struct cpu_use){attempt->seconds, use->cpu_seconds, use->wait_seconds});
    double lost = job->terms.warning_seconds > 0 ? LOST_DESPITE_WARNING * done : done;

    if (moves >= MOST_MOVES || !may_move(attempt) ||
        starved_seconds(attempt) < ldexp(fmax(LEAST_PATIENCE, PATIENCE_PART * lost), (int)moves))
        return;

    /* A task that is overdue, or of unknown length, is assumed to be half done. */
    double length = expect_task(job, attempt->index).seconds;
    double left = length > done ? length - done : done;
    double here = pace_of(attempt->now.cpu, attempt->now.wait) * plan_view_of(attempt->node).speed;
    double there = 0;
    struct node *target = NULL;

    if (job->terms.kind == JOB_GANG)
        there = gang_pace_elsewhere(job);
    else
        target = best_target(attempt, &there);
    if (there > 0 && (lost + left) / there < MARGIN * left / here) {
        if (must_wait_its_turn(plan, job))
            return;
        attempt->plan.moving_to = target;
        if (target)
            target->plan->incoming++;
        evict(attempt, MOVE_STARVED);
    } else if (is_in_the_way(attempt)) {
        attempt_emit(attempt, &(Pb__Evict){MESSAGE(evict), .cause = MOVE_CROWDED});
    }
}

void moves_sweep(struct plan *plan)
{
    size_t looks = plan->starved.count < LOOKS_PER_SWEEP ? plan->starved.count : LOOKS_PER_SWEEP;

    while (looks > 0 && plan->starved.count > 0) {
        uint64_t *id = &plan->starved.items[plan->starved_cursor % plan->starved.count];
        struct attempt *attempt = attempts_find(plan->state, *id);

        if (attempt && starved_seconds(attempt) > 0) {
            plan->starved_cursor++;
            looks--;
            consider(plan, attempt);
            continue;
        }
        if (attempt)
            attempt->plan.watched = false;
        *id = plan->starved.items[--plan->starved.count];
    }
}
