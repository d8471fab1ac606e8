#include "dispatcher/schedule.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/loop.h"
#include "dispatcher/attempt.h"
#include "dispatcher/claim.h"
#include "dispatcher/fit.h"
#include "dispatcher/gang.h"

/* Tasks much shorter than a round trip would leave slots idle, so a worker is sent this much work
 * ahead for each. */
static const double AHEAD_SECONDS = 0.016;
enum { MOST_AHEAD_PER_SLOT = 16, MOST_DEFERRED = 4 };

struct scheduler {
    struct dispatcher *dispatcher;
    struct event *pass;
    struct event *timer;
    bool in_pass;
    bool again; /* a claim was dropped during the pass */
    double ask_again;
    uint64_t turns;
    struct pack heap; /* of the candidates */
};

bool schedule_is_candidate(const struct job *job)
{
    if (job->stopped || job->blocked || tasks_waiting(&job->tasks) == 0 || job_is_recovering(job))
        return false;
    if (!job_is_movable(job))
        return job->spec.kind == JOB_GANG && job->input_closed && !job->started;
    return job->spec.most_running == 0 || job->tasks.running < job->spec.most_running;
}

static int compare_shares(const struct share *a, const struct share *b)
{
    if (a->slots != b->slots)
        return a->slots < b->slots ? -1 : 1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

bool schedule_precedes(const struct job *a, const struct job *b)
{
    int order = compare_shares(&a->user->share, &b->user->share);

    if (order == 0 && a->user != b->user)
        order = strcmp(a->user->name, b->user->name);
    if (order == 0)
        order = (a->spec.priority < b->spec.priority) - (a->spec.priority > b->spec.priority);
    if (order == 0)
        order = compare_shares(&a->share, &b->share);
    return order == 0 ? a->id < b->id : order < 0;
}

/* ---- One task ---- */

static bool start_at(struct job *job, uint32_t index, const struct policy_pick *pick, double now)
{
    struct node *node = nodes_at(job->dispatcher, pick->node);
    struct attempt *attempt =
        attempt_start(job, node, &(struct attempt_order){.index = index, .reason = pick->reason});

    if (!attempt)
        return false;
    attempt->run = policy_start(job->policy, pick, attempt, now);
    if (pick->reason.blind && !job->told_blind && job->dispatcher->settings->stream_socket &&
        now - node->connected > 10) {
        job->told_blind = true;
        job_notice(job, "%s has no fresh metrics, so it is weighted by its capacity", node->name);
    }
    return true;
}

/* The allowance for sending ahead changes without the nodes changing, so a pick is checked. */
static bool pick_node(struct job *job, const struct policy_demand *demand, struct policy_pick *pick)
{
    while (policy_pick(job->policy, demand, pick)) {
        const struct node *node = nodes_at(job->dispatcher, pick->node);
        struct policy_node state = fit_describe(job, node);

        if (state.room > 0)
            return true;
        policy_set_node(job->policy, pick->node, &state);
    }

    struct scheduler *scheduler = job->dispatcher->scheduler;
    scheduler->ask_again = fmin(scheduler->ask_again, pick->ask_again);
    job->refusal = pick->reason;
    return false;
}

static bool start_task(struct job *job, uint32_t index)
{
    const struct task *task = tasks_at(&job->tasks, index);
    const struct record *last = tasks_record(&job->tasks, task->last_record);
    struct policy_demand demand = {.now = clock_monotonic(),
                                   .left = tasks_waiting(&job->tasks),
                                   .more_to_come = !job->input_closed,
                                   .avoiding = last && last->standing != STANDING_VOID,
                                   .avoid = last ? last->node : 0};
    struct policy_pick pick;

    /* Suspects are kept apart, so that only the guilty one sees another worker die. */
    for (int tries = 0; tries < 2 && pick_node(job, &demand, &pick); tries++) {
        if (task->deaths < SUSPECT_DEATHS || nodes_at(job->dispatcher, pick.node)->suspects == 0)
            return start_at(job, index, &pick, demand.now);
        demand.avoiding = true;
        demand.avoid = pick.node;
        job->refusal.cause = POLICY_ONLY_FAILED_NODE;
    }
    return false;
}

static bool start_next_task(struct job *job)
{
    uint32_t index;

    if (fit_update_policy(job) < 0)
        return false;
    for (int i = 0; i < MOST_DEFERRED && (index = tasks_next_again(&job->tasks)) != TASKS_NONE;
         i++) {
        if (start_task(job, index))
            return true;
        if (job->refusal.cause == POLICY_NO_NODE || job->refusal.cause == POLICY_NO_ROOM)
            return false;
        /* It may have to keep off a node that others can use. */
        tasks_defer(&job->tasks);
    }
    index = tasks_next_fresh(&job->tasks);
    return index != TASKS_NONE && start_task(job, index);
}

static bool is_large(const struct job *job)
{
    return job->needs.slots > 1 || job->needs.memory > 0 || job->needs.resource_count > 0;
}

/* `contested` says that other jobs wait behind this one. */
static bool serve(struct job *job, bool contested)
{
    if (!schedule_is_candidate(job))
        return false;
    if (job->spec.kind == JOB_GANG)
        return gang_start(job, contested);
    if (start_next_task(job)) {
        claim_drop(job);
        return true;
    }
    if (is_large(job) && job->refusal.cause == POLICY_NO_ROOM && (contested || job->claiming))
        claim_room(job, 1, NULL);
    else
        claim_drop(job);
    return false;
}

static void copy_stragglers(struct scheduler *scheduler, struct job *job)
{
    if (!(job->spec.flags & JOB_SPECULATE) || !job_is_movable(job) || job->stopped ||
        !job->input_closed || !job->attempts || tasks_waiting(&job->tasks) > 0)
        return;
    job->ahead_per_slot = 0;
    while (scheduler->dispatcher->nodes.free_slots > 0 && fit_update_policy(job) == 0) {
        double now = clock_monotonic();
        struct policy_pick pick;
        const struct attempt *straggler = policy_pick_straggler(job->policy, now, &pick);

        if (!straggler) {
            scheduler->ask_again = fmin(scheduler->ask_again, pick.ask_again);
            return;
        }
        if (!start_at(job, straggler->index, &pick, now))
            return;
    }
}

/* ---- A pass over all jobs ---- */

/* Only for a job that has the cluster to itself, and is far from its end. */
static unsigned allowance_ahead(const struct job *job, bool alone)
{
    const struct job_spec *spec = &job->spec;
    double task_seconds = job->policy ? policy_task_seconds(job->policy) : -1;

    if (!alone || task_seconds < 0 || is_large(job) || spec->most_running > 0 ||
        spec->halt.when != HALT_NEVER || spec->flags & JOB_NO_RERUN)
        return 0;

    double per_slot = tasks_waiting(&job->tasks) / (4.0 * (double)job->dispatcher->nodes.slots);
    return (unsigned)fmin(fmin(AHEAD_SECONDS / task_seconds, MOST_AHEAD_PER_SLOT), per_slot);
}

static void sift_down(struct job **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        struct job *parent = heap[at];

        child += child + 1 < count && schedule_precedes(heap[child + 1], heap[child]);
        if (!schedule_precedes(heap[child], parent))
            return;
        heap[at] = heap[child];
        heap[child] = parent;
    }
}

static size_t gather_candidates(struct scheduler *scheduler)
{
    pack_reset(&scheduler->heap);
    for (struct job *job = scheduler->dispatcher->jobs.unfinished; job; job = job->next) {
        if (schedule_is_candidate(job))
            pack_raw(&scheduler->heap, &job, sizeof(void *));
        else
            claim_drop(job);
    }

    struct job **candidates = (struct job **)scheduler->heap.data;
    size_t count = scheduler->heap.size / sizeof(void *);
    for (size_t i = 0; i < count; i++)
        candidates[i]->ahead_per_slot = allowance_ahead(candidates[i], count == 1);
    return count;
}

static void serve_candidates(struct scheduler *scheduler)
{
    const struct nodes *nodes = &scheduler->dispatcher->nodes;
    size_t count = gather_candidates(scheduler);
    struct job **heap = (struct job **)scheduler->heap.data;
    bool ordered = false;

    while (count > 0 && (nodes->free_slots > 0 || heap[0]->ahead_per_slot > 0)) {
        /* A start changes the rank of all its user's jobs. */
        for (size_t i = count / 2; !ordered && i-- > 0;)
            sift_down(heap, count, i);

        struct job *job = heap[0];
        bool was_claiming = job->claiming;
        ordered = !serve(job, count > 1);
        scheduler->again |= was_claiming && !job->claiming;
        if (ordered) {
            heap[0] = heap[--count];
            sift_down(heap, count, 0);
        } else {
            job->share.turn = job->user->share.turn = ++scheduler->turns;
        }
    }
}

static void on_pass(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct scheduler *scheduler = context;

    scheduler->in_pass = scheduler->again = true;
    scheduler->ask_again = INFINITY;
    while (scheduler->again) {
        scheduler->again = false;
        serve_candidates(scheduler);
    }
    for (struct job *job = scheduler->dispatcher->jobs.unfinished; job; job = job->next)
        copy_stragglers(scheduler, job);
    scheduler->in_pass = false;
    if (isfinite(scheduler->ask_again))
        loop_after(scheduler->timer, fmax(scheduler->ask_again - clock_monotonic(), 0.001));
}

void schedule_soon(struct dispatcher *dispatcher)
{
    struct scheduler *scheduler = dispatcher->scheduler;

    if (scheduler && !scheduler->in_pass)
        event_active(scheduler->pass, 0, 0);
}

struct scheduler *scheduler_create(struct dispatcher *dispatcher)
{
    struct scheduler *scheduler = calloc(1, sizeof *scheduler);

    if (!scheduler)
        return NULL;
    scheduler->dispatcher = dispatcher;
    scheduler->pass = event_new(dispatcher->base, -1, 0, on_pass, scheduler);
    scheduler->timer = evtimer_new(dispatcher->base, on_pass, scheduler);
    if (!scheduler->pass || !scheduler->timer) {
        scheduler_destroy(scheduler);
        return NULL;
    }
    return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    loop_free_event(scheduler->pass);
    loop_free_event(scheduler->timer);
    pack_release(&scheduler->heap);
    free(scheduler);
}
