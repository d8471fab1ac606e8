#include "dispatcher/plan/place.h"

#include <math.h>
#include <utlist.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/loans.h"
#include "dispatcher/plan/lone.h"
#include "dispatcher/plan/longest.h"
#include "dispatcher/plan/nearness.h"
#include "dispatcher/plan/order.h"
#include "dispatcher/plan/policies.h"

enum { MOST_DEFERRED = 4, SPECULATING_JOBS_PER_PASS = 16 };
static const double MOSTLY_WAITING = 0.35; /* of a core */
static const double SOONEST_RETHINK = 0.001;

/* A task that needs more memory than the others of its job lets them go first for about this
 * long. */
static const double LEAST_PATIENCE = 2, PATIENCE_IN_TASKS = 2;

/* A node that has just connected cannot have metrics yet. */
static const double METRICS_GRACE_SECONDS = 10;

static struct node *node_at(const struct job *job, size_t index)
{
    return job->state->nodes.by_index.items[index];
}

/* ---- Starting ---- */

static bool is_same(const struct load_sample *last, const Pb__LoadSample *sample)
{
    return last->weight == sample->weight && last->used == sample->used &&
           (last->foreign == sample->foreign || (isnan(last->foreign) && isnan(sample->foreign)));
}

void place_sample(struct job *job, struct node *node)
{
    const struct tally *tally = tallies_find(&job->tallies, node);
    struct policy_node view = plan_view_of(node);
    Pb__LoadSample sample = {MESSAGE(load_sample),
                             .weight = view.allowed ? (float)weight_live(&view) : 0,
                             .foreign = view.fresh ? (float)view.foreign_runnable : NAN,
                             .used = (float)view.busy_cpus, .slots = view.slots};

    if (!tally || tally->samples.count == 0 ||
        !is_same(&tally->samples.items[tally->samples.count - 1], &sample))
        state_emit(job->state, job, node, 0, &sample);
}

static struct placement placement_on(const struct job *job, const struct node *node,
                                     struct policy_reason reason)
{
    struct expectation expected = expect_next(job);
    struct amount amount = fit_amount(job, node);
    double memory = job->terms.memory > 0 ? 0 : (double)amount.memory;

    return (struct placement){
        .weight = reason.weight,
        .cause = reason.cause,
        .blind = reason.blind,
        .share = job->needs->packs || job->needs->exclusive ? (float)amount.slots : 0,
        .memory = (float)memory > memory ? nextafterf((float)memory, 0) : (float)memory,
        .whole_node = memory > 0 && memory >= NEARLY_ALL * (double)node_usable_memory(node),
        .evidence = expected.evidence,
        .witnesses = (uint8_t)expected.witnesses};
}

static void add_resources(const struct job *job, const struct node *node,
                          const struct attempt *lender, bool takes_slots, struct pack *variables)
{
    if (lender) {
        STRING_LIST_EACH (variable, attempt_variables(lender))
            if (resources_are_named_by(variable))
                string_list_add(variables, variable);
    } else if (takes_slots) {
        ARRAY_EACH (need, &job->needs->resources)
            resources_choose(resources_find(&node->resources, need->name), need->count, variables);
    }
}

struct attempt *place_at(struct job *job, struct node *node, const struct assignment *assignment)
{
    struct state *state = job->state;
    const struct attempt *lender =
        assignment->parent ? loans_choose_lender(assignment->parent, node) : NULL;
    unsigned slots =
        assignment->without_slot || job->terms.flags & JOB_OVERLAPS ? 0 : job->needs->slots;
    uint64_t id = state->last_attempt + 1;
    Pb__Placement placement = placement_message(placement_on(job, node, assignment->reason));
    bool ahead = slots > 0 && !lender && node->resized_tasks == 0 &&
                 node->used_slots + slots > node->info->slots;
    struct pack variables = {0};

    placement.share += (float)assignment->spare_slots;
    pack_raw(&variables, assignment->variables.bytes, assignment->variables.size);
    add_resources(job, node, lender, slots > 0, &variables);

    if (!tally_is_briefed(tallies_find(&job->tallies, node)))
        state_emit(state, job, node, 0, &(Pb__Briefed){MESSAGE(briefed)});
    if (state_check(state, !variables.failed))
        state_emit(state, job, node, id,
                   &(Pb__Assigned){MESSAGE(assigned), .index = assignment->index, .slots = slots,
                                   .ahead = ahead,
                                   .variables = message_of_strings(string_list_of(&variables)),
                                   .command = assignment->command, .placement = &placement,
                                   .lender = lender ? lender->id : 0});
    pack_release(&variables);

    struct attempt *attempt = attempts_find(state, id);
    if (attempt && attempt->tally->samples.count == 0)
        place_sample(job, attempt->node);
    return attempt;
}

static bool start_picked(const struct plan *plan, struct job_turns *own, uint32_t index,
                         const struct policy_pick *pick)
{
    struct job *job = own->job;
    struct node *node = node_at(job, pick->node);

    own->next_task = index;
    struct attempt *attempt =
        place_at(job, node, &(struct assignment){.index = index, .reason = pick->reason});

    if (!attempt)
        return false;
    if (own->policy)
        attempt->run = policy_start(own->policy, pick, attempt, job->state->now);
    if (pick->reason.blind && !own->told_blind && plan->settings.expects_metrics &&
        job->state->now - node->connected > METRICS_GRACE_SECONDS) {
        own->told_blind = true;
        job_notice(job, "%s has no fresh metrics, so it is weighted by its capacity", node->name);
    }
    return true;
}

static bool pick_by_any(const struct job_turns *own, const struct policy_demand *demand,
                        struct policy_pick *pick)
{
    return own->policy ? policy_pick(own->policy, demand, pick) : lone_pick(own->job, pick);
}

/* Even a job that may use claimed room prefers unclaimed room. */
static bool pick_sparing_claims(const struct plan *plan, struct job_turns *own,
                                const struct policy_demand *demand, struct policy_pick *pick)
{
    own->sparing_claims = plan->claims != NULL;
    bool picked = own->sparing_claims && pick_by_any(own, demand, pick);
    own->sparing_claims = false;
    return picked || pick_by_any(own, demand, pick);
}

/* For a task that takes files. A node that may need no copy of them is asked first, and the task
 * waits for its answer. */
static bool pick_near_files(const struct plan *plan, struct job_turns *own,
                            const struct policy_demand *demand, struct policy_pick *pick)
{
    struct job *job = own->job;

    if (!(job->terms.flags & JOB_TAKES_FILES))
        return pick_sparing_claims(plan, own, demand, pick);
    own->preference = PREFER_NEAR;
    bool is_near = pick_sparing_claims(plan, own, demand, pick);
    own->preference = PREFER_UNASKED;
    bool asks = !is_near && nearness_may_ask(job) && pick_sparing_claims(plan, own, demand, pick);
    own->preference = PREFER_NONE;

    if (asks) {
        state_emit(job->state, job, node_at(job, pick->node), 0, &(Pb__Briefed){MESSAGE(briefed)});
        own->asked_at = demand->now;
    }
    if (!is_near && nearness_awaits_answer(own)) {
        pick->reason.cause = POLICY_NO_ROOM;
        pick->ask_again = INFINITY;
        return false;
    }
    return is_near || pick_sparing_claims(plan, own, demand, pick);
}

/* For tasks that mostly sleep, a slow node is about as good as any, so it is not left idle at the
 * job's end. */
static bool mostly_waits(const struct job *job)
{
    double cores = job->needs->packs ? expect_next(job).cores : 0;

    return cores > 0 && demand_slots(cores, 1) < MOSTLY_WAITING;
}

static bool pick_node(struct plan *plan, struct job_turns *own, uint32_t index,
                      struct policy_pick *pick)
{
    own->next_task = index;

    const struct job *job = own->job;
    const struct task *task = tasks_at(&job->tasks, index);
    const struct record *last = tasks_record(&job->tasks, task->last_record);
    const struct node *failed_on = last && last->kind != RECORD_VOID ? last->node : NULL;
    struct policy_demand demand = {
        .now = job->state->now,
        .left = tasks_ready(&job->tasks),
        .more_to_come = job->input == INPUT_OPEN || job->tasks.blocked > 0 || mostly_waits(job),
        .avoiding = failed_on && fit_any_node(job, FIT_ONCE_CLEAR, failed_on),
        .avoid = failed_on ? failed_on->index : 0};

    /* Tasks under which workers have died never share a node, so the next death points to the one
     * that causes it. */
    own->placing_suspect = task->deaths >= SUSPECT_DEATHS;
    bool picked = pick_near_files(plan, own, &demand, pick);
    if (picked && claims_make_wanted(plan, job))
        picked = pick_near_files(plan, own, &demand, pick);
    if (!picked && own->placing_suspect && fit_any_node(job, FIT_NOW, NULL))
        pick->reason.cause = POLICY_ONLY_FAILED_NODE;
    own->placing_suspect = false;

    if (!picked)
        plan->hesitant_at =
            fmin(plan->hesitant_at, fmax(pick->ask_again, demand.now + SOONEST_RETHINK));
    return picked;
}

static bool lets_others_go_first(const struct job *job, uint32_t index)
{
    const struct record *last =
        tasks_record(&job->tasks, tasks_at(&job->tasks, index)->last_record);
    struct expectation expected = expect_next(job);

    return last && (expected.evidence == EVIDENCE_EARLIER_ATTEMPT || expected.moved) &&
           job->state->time - (last->start + last->seconds) <
               fmax(LEAST_PATIENCE, PATIENCE_IN_TASKS * expected.seconds);
}

/* While the longest task waits for memory, nodes that are too small for it take the shortest
 * tasks. */
static uint32_t pick_for_small_node(struct plan *plan, struct job_turns *own,
                                    struct policy_pick *pick)
{
    uint32_t longest = own->next_task, shortest = longest_last(own);
    struct policy_pick other;

    own->only_under_memory = (uint64_t)(NEARLY_ALL * (double)expect_next(own->job).memory);
    bool picked = own->only_under_memory > 0 && pick_node(plan, own, shortest, &other);
    own->only_under_memory = 0;
    own->next_task = longest;
    if (picked)
        *pick = other;
    return picked ? shortest : TASKS_NONE;
}

static uint32_t pick_fresh_task_and_node(struct plan *plan, struct job_turns *own,
                                         struct policy_pick *pick)
{
    uint32_t longest = longest_next(own);
    uint32_t index = longest != TASKS_NONE ? longest : tasks_next_fresh(&own->job->tasks);

    if (index == TASKS_NONE)
        return TASKS_NONE;
    if (!pick_node(plan, own, index, pick))
        return longest == TASKS_NONE ? TASKS_NONE : pick_for_small_node(plan, own, pick);
    if (longest == TASKS_NONE)
        return index;

    const struct node *node = node_at(own->job, pick->node);
    own->next_task = longest_for_node(own, node);
    return fit_count(own->job, node, FIT_NOW, NULL) > 0 ? own->next_task : longest_next(own);
}

static uint32_t pick_task_and_node(struct plan *plan, struct job_turns *own,
                                   struct policy_pick *pick)
{
    struct tasks *tasks = &own->job->tasks;
    uint32_t index;

    for (int i = 0; i < MOST_DEFERRED && (index = tasks_next_again(tasks)) != TASKS_NONE; i++) {
        if (pick_node(plan, own, index, pick))
            return index;

        bool lacks_room =
            pick->reason.cause == POLICY_NO_NODE || pick->reason.cause == POLICY_NO_ROOM;
        if (lacks_room && !lets_others_go_first(own->job, index) &&
            (expect_next(own->job).least_memory == 0 ||
             fit_any_node(own->job, FIT_ONCE_CLEAR, NULL)))
            return TASKS_NONE;
        /* Let later tasks go first: this one may have to avoid a node, or need more room than they
         * do. */
        tasks_defer(tasks);
    }
    return pick_fresh_task_and_node(plan, own, pick);
}

bool place_task(struct plan *plan, struct job *job, unsigned ahead, struct policy_reason *refusal)
{
    struct job_turns *own = job_turns(job);
    struct policy_pick pick = {.reason.cause = POLICY_NO_ROOM};

    if (!own)
        return false;

    /* A ranking takes memory for every node, so none is made for jobs that can only wait. */
    bool is_lone = lone_is_cheaper(job);
    if (!is_lone && !own->policy && !job->needs->plan->nodes && job->tasks.records.count == 0 &&
        !fit_any_node(job, FIT_NOW, NULL)) {
        refusal->cause = fit_any_node(job, FIT_ONCE_CLEAR, NULL) ? POLICY_NO_ROOM : POLICY_NO_NODE;
        return false;
    }

    own->ahead_per_slot = ahead;
    uint32_t index =
        is_lone || policies_update(own) ? pick_task_and_node(plan, own, &pick) : TASKS_NONE;
    own->ahead_per_slot = 0;
    if (index == TASKS_NONE) {
        *refusal = pick.reason;
        return false;
    }
    claim_withdraw(plan, job);
    longest_note_start(own, index);
    nearness_note_start(own, index, node_at(job, pick.node));
    order_take_turn(plan, own);
    return start_picked(plan, own, index, &pick);
}

/* ---- Second copies ---- */

static void set_speculating(struct plan *plan, struct job_turns *own, bool speculating)
{
    if (speculating && !own->prev) {
        DL_APPEND(plan->speculating, own);
    } else if (!speculating && own->prev) {
        DL_DELETE(plan->speculating, own);
        own->prev = NULL;
    }
}

void place_note_progress(struct plan *plan, struct job *job)
{
    if (job->terms.flags & JOB_SPECULATE && job_turns(job))
        set_speculating(plan, job->plan->own,
                        job_is_movable(job) && !job_is_stopped(job) && job->input != INPUT_OPEN &&
                            job->attempts && tasks_waiting(&job->tasks) == 0 &&
                            !job_is_held_back(job));
}

static void copy_stragglers(struct plan *plan, struct job_turns *own)
{
    const struct job *job = own->job;
    uint64_t cap = user_caps(plan->state, job->user).slots;

    while (plan->state->nodes.free_slots > 0 &&
           job->user->slots + job->needs->slots <= (double)cap && policies_update(own)) {
        struct policy_pick pick;
        const struct attempt *slow = policy_pick_straggler(own->policy, plan->state->now, &pick);

        if (!slow)
            plan->hesitant_at = fmin(plan->hesitant_at, pick.ask_again);
        else if (claims_make_wanted(plan, job))
            continue;
        if (slow)
            own->next_task = slow->index; /* which may need more room than the last one */
        if (!slow || fit_count(job, node_at(job, pick.node), FIT_NOW, NULL) == 0 ||
            !start_picked(plan, own, slow->index, &pick))
            return;
    }
}

void place_copies(struct plan *plan)
{
    const struct job_turns *first = plan->speculating;

    for (int i = 0; i < SPECULATING_JOBS_PER_PASS && plan->speculating; i++) {
        struct job_turns *own = plan->speculating;

        if (i > 0 && own == first)
            return;
        set_speculating(plan, own, false);
        set_speculating(plan, own, true);
        copy_stragglers(plan, own);
    }
}

void place_forget(struct plan *plan, struct job *job)
{
    if (!job->plan->own)
        return;
    set_speculating(plan, job->plan->own, false);
    policy_destroy(job->plan->own->policy);
    nearness_destroy(job->plan->own->nearness);
    longest_destroy(job->plan->own->longest_first);
}
