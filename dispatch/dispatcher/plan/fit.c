#include "dispatcher/plan/fit.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/when.h"
#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/faults.h"
#include "dispatcher/plan/resize.h"

static const double MIB = 1 << 20;

/* After a move, a task keeps off all the nodes that it has left for this long. */
static const double SHUN_SECONDS = 60;

/* On a node whose allocation will end, a task must have this much more time than it is expected to
 * take. */
static const double SECONDS_MARGIN = 1.25;

/* Most callers want no text, and ask often. */
PRINTF_LIKE(2) static unsigned none(struct error *why, const char *format, ...)
{
    va_list arguments;

    if (why) {
        va_start(arguments, format);
        vsnprintf(why->text, sizeof why->text, format, arguments);
        va_end(arguments);
    }
    return 0;
}

/* ---- Amounts ---- */

double fit_share(const struct node *node, double cores)
{
    struct policy_node view = plan_view_of(node);

    return share_of(
        fmin(demand_slots(cores, weight_cpu_share(&view, view.slots)), fmax(view.slots, 1)));
}

struct amount fit_amount(const struct job *job, const struct node *node)
{
    struct expectation expected = expect_next(job);
    struct amount amount = {.slots = job->needs->slots, .memory = job->terms.memory};

    if (job->needs->exclusive) {
        amount.whole = node->info->slots;
        amount.slots =
            job->terms.kind == JOB_GANG ? amount.slots : fmax(amount.slots, amount.whole);
    }
    /* Measured shares never add up to whole slots exactly, so allow some slack rather than leave a
     * fraction of a slot idle. */
    if (job->needs->packs) {
        amount.slots = expected.cores > 0 ? fit_share(node, expected.cores) : 1;
        amount.slots = fmin(amount.slots, fmax((double)user_caps(job->state, job->user).slots, 1));
        amount.slack = node->resized_tasks > 0 ? fmin(amount.slots, 1) / 2 : 0;
    }
    if (expected.memory > 0) {
        uint64_t usable = node_usable_memory(node);
        bool nearly =
            usable < expected.memory && (double)usable >= NEARLY_ALL * (double)expected.memory;

        amount.memory = nearly ? usable : expected.memory;
    }
    if (amount.memory < expected.least_memory)
        amount.memory = expected.least_memory;
    return amount;
}

struct room room_on(const struct node *node, const struct needs *needs, enum fit_horizon horizon)
{
    bool now = horizon == FIT_NOW;
    uint64_t memory = horizon == FIT_EVER ? node->info->memory : node_usable_memory(node);
    struct room room = {.slots = node->info->slots - (now ? node->used_slots : 0),
                        .memory = (int64_t)memory - (int64_t)(now ? node->reserved_memory : 0)};

    for (size_t i = 0; i < needs->resources.count; i++) {
        const struct resource *resource =
            resources_find(&node->resources, needs->resources.items[i].name);
        unsigned away = now                         ? resource->used + resource->withheld
                        : horizon == FIT_ONCE_CLEAR ? resource->withheld
                                                    : 0;

        room.resources[i] = (int64_t)resource->total - away;
    }
    return room;
}

void room_add(struct room *room, const struct needs *needs, const struct needs *held,
              struct amount amount, int tasks)
{
    room->slots += tasks * amount.slots;
    room->memory += tasks * (int64_t)amount.memory;
    for (size_t i = 0; i < needs->resources.count; i++)
        ARRAY_EACH (need, &held->resources)
            if (strcasecmp(need->name, needs->resources.items[i].name) == 0)
                room->resources[i] += tasks * (int64_t)need->count;
}

static unsigned at_most(unsigned count, int64_t free, uint64_t each)
{
    if (each == 0)
        return count;
    if (free < (int64_t)each)
        return 0;
    return (uint64_t)free / each < count ? (unsigned)((uint64_t)free / each) : count;
}

unsigned room_count(const struct room *room, const struct needs *needs, struct amount amount)
{
    unsigned count = amount.whole > 0 && room->slots < amount.whole
                         ? 0
                         : at_most(UINT_MAX, room->memory, amount.memory);

    count = at_most(count, (int64_t)((room->slots + amount.slack) / LEAST_SHARE),
                    (uint64_t)(amount.slots / LEAST_SHARE));

    for (size_t i = 0; i < needs->resources.count; i++)
        count = at_most(count, room->resources[i], needs->resources.items[i].count);
    return count;
}

static void explain_lack(const struct job *job, const struct node *node, const struct room *room,
                         struct amount amount, enum fit_horizon horizon, struct error *why)
{
    const struct needs *needs = job->needs;
    unsigned slots = node->info->slots;

    for (size_t i = needs->resources.count; i-- > 0;) {
        const struct need *need = &needs->resources.items[i];
        const struct resource *resource = resources_find(&node->resources, need->name);
        double free = fmax((double)room->resources[i], 0);

        if (free >= need->count)
            continue;
        if (horizon != FIT_EVER && resource->withheld > 0)
            none(why, "it has %.0f %s free, as foreign processes use %u, and a task takes %u", free,
                 need->name, resource->withheld, need->count);
        else
            none(why, "it has %.0f %s%s, and a task takes %u", free, need->name,
                 free < resource->total ? " free" : "", need->count);
    }
    if (amount.memory > 0 && room->memory < (int64_t)amount.memory)
        none(why, "it has %.0f MiB of memory%s, and a task %s %.0f",
             fmax((double)room->memory, 0) / MIB, horizon == FIT_EVER ? "" : " free",
             job->terms.memory > 0 ? "takes" : "is expected to need",
             ceil((double)amount.memory / MIB));
    if (needs->slots > slots)
        none(why, "it has %u slot%s, and a task takes %u", slots, slots == 1 ? "" : "s",
             needs->slots);
    else if (amount.slots > 0 && room->slots + amount.slack < fmax(amount.slots, amount.whole))
        none(why, "%.3g of its %u slots are taken", fmin(node->used_slots, slots), slots);
}

/* ---- Conditions ---- */

static bool is_in_condition(const struct needs *needs, const struct node *node, bool for_upkeep,
                            struct error *why)
{
    if (for_upkeep ? !node_is_connected(node) : !node_takes_work(node)) {
        const char *reason, *state = node_state(node, &reason);
        return none(why, "it is %s%s%s", state, reason[0] ? ": " : "", reason);
    }
    ARRAY_EACH (requirement, &needs->requirements)
        if (!requirement_holds(requirement, node, why))
            return false;
    return true;
}

/* Packed tasks are not sent in advance: a worker knows only whole slots, so it could not tell when
 * one of them may start. */
static double slots_ahead(const struct node *node, unsigned per_slot)
{
    return node->resized_tasks > 0 ? 0 : (double)per_slot * node->info->slots;
}

unsigned fit_count_needs(const struct needs *needs, const struct node *node,
                         enum fit_horizon horizon, unsigned ahead)
{
    if (!needs_admit(needs, node, NULL) ||
        (horizon != FIT_EVER && !is_in_condition(needs, node, false, NULL)))
        return 0;

    struct room room = room_on(node, needs, horizon);
    room.slots += slots_ahead(node, ahead);
    return room_count(&room, needs,
                      (struct amount){.slots = needs->packs ? LEAST_SHARE : needs->slots,
                                      .memory = needs->least_memory,
                                      .whole = needs->exclusive ? node->info->slots : 0});
}

static bool shuns(const struct job *job, const struct tally *tally)
{
    const struct tasks *tasks = &job->tasks;

    if (job->moving || !expect_next(job).moved)
        return job->moving && job->state->now < tally->starved_at + SHUN_SECONDS;

    uint32_t index = job->plan->own->next_task;
    const struct record *last = tasks_record(tasks, tasks_at(tasks, index)->last_record);
    return job->state->time < last->start + last->seconds + SHUN_SECONDS &&
           tasks_has_left(tasks, index, tally->node);
}

static bool is_held_back(const struct job *job, const struct node *node, const struct tally *tally,
                         struct error *why)
{
    double now = job->state->now;

    if (now < node->plan->short_until && job->terms.memory == 0 && job_is_movable(job))
        return !none(why, "it has just run short of memory");
    if (tally && tally->starved_at > 0 && shuns(job, tally))
        return !none(why, "the task has just left it for its load");
    if (node->exclusive_tasks > 0 && job->needs->slots > 0)
        return !none(why, "a job has it to itself");
    if ((job->needs->packs || job->needs->exclusive) &&
        job->user->slots + fit_amount(job, node).slots >
            (double)user_caps(job->state, job->user).slots)
        return !none(why, "a task would take its user over their cap");
    if (job->needs->packs && node->tasks >= node->info->slots && resize_backs_off(job, node))
        return !none(why, "each of its slots has a task, and more would gain nothing");
    return false;
}

static unsigned count_now(const struct job *job, const struct node *node, struct room *room,
                          struct amount amount, struct error *why)
{
    const struct job_turns *own = job_turns_if_any(job);
    struct claim *claim = node->plan->claim;

    if (own && !claim && amount.slots == job->needs->slots)
        room->slots += slots_ahead(node, own->ahead_per_slot);
    unsigned count = room_count(room, job->needs, amount);
    if (count == 0 && why)
        explain_lack(job, node, room, amount, FIT_NOW, why);
    if (count == 0 || !claim || !claim_binds(claim, job))
        return count;

    room_add(room, job->needs, claim->job->needs, fit_amount(claim->job, node),
             -(int)node->plan->claimed_tasks);
    count = claim->job->needs->exclusive ? 0 : room_count(room, job->needs, amount);
    return count > 0 ? count : none(why, "it is being cleared for job %" PRIu64, claim->job->id);
}

/* A task that may be restarted is judged by how long similar tasks took, and any other by its time
 * limit. */
static double seconds_needed(const struct job *job)
{
    double expected = expect_next(job).seconds * SECONDS_MARGIN;
    double limit = job->terms.timeout;

    if (limit == 0)
        return expected;
    return expected > 0 && job_may_rerun(job) ? fmin(expected, limit) : limit;
}

static bool would_outlast(const struct job *job, const struct node *node, struct error *why)
{
    char left_text[DURATION_TEXT_SIZE], needed_text[DURATION_TEXT_SIZE];

    if (node->ends == 0 && node->lifetime == 0)
        return false;

    double left = node->lifetime > 0 ? node->lifetime : fmax(node->ends - job->state->now, 0);
    double needed = seconds_needed(job);
    return needed > left &&
           !none(why, "it lasts for %s, and a task %s %s", text_duration(left, left_text),
                 needed == job->terms.timeout ? "has a --timeout of" : "is expected to take",
                 text_duration(needed, needed_text));
}

static bool can_run(const struct job *job, const struct node *node, const struct tally *tally,
                    enum fit_horizon horizon, struct error *why)
{
    if (!needs_admit(job->needs, node, why))
        return false;
    if (node->info->first_release && job->terms.flags & JOB_NEEDS_WRAPPER)
        return none(why, "its worker is of the first release, and too old for this job");
    if (tally_why_unfit(tally) && !(tally->unfit_for_now && horizon == FIT_EVER))
        return none(why, "%s", tally->why_unfit);
    return true;
}

bool fit_admits_borrower(const struct job *job, const struct node *node, enum fit_horizon horizon)
{
    return can_run(job, node, tallies_find(&job->tallies, node), horizon, NULL) &&
           (horizon == FIT_EVER || is_in_condition(job->needs, node, true, NULL));
}

unsigned fit_count(const struct job *job, const struct node *node, enum fit_horizon horizon,
                   struct error *why)
{
    /* Administrators use `vagus exec` to inspect nodes that are out of service. */
    bool for_upkeep = job->terms.kind == JOB_EVERYWHERE && job->terms.by_admin;

    const struct tally *tally = tallies_find(&job->tallies, node);
    if (!can_run(job, node, tally, horizon, why))
        return 0;
    if (would_outlast(job, node, why))
        return 0;
    if (job->needs->exclusive && node->info->slots > user_caps(job->state, job->user).slots)
        return none(why, "all its slots together are over the user's cap");
    if (horizon != FIT_EVER && !is_in_condition(job->needs, node, for_upkeep, why))
        return 0;

    struct room room = room_on(node, job->needs, horizon);
    struct amount amount = horizon == FIT_EVER ? (struct amount){.slots = job->needs->slots,
                                                                 .memory = job->terms.memory}
                                               : fit_amount(job, node);
    unsigned count = horizon == FIT_NOW ? count_now(job, node, &room, amount, why)
                                        : room_count(&room, job->needs, amount);
    if (count == 0 && why && horizon != FIT_NOW)
        explain_lack(job, node, &room, amount, horizon, why);
    if (count > 0 && horizon == FIT_NOW && is_held_back(job, node, tally, why))
        return 0;
    if (count > 0 && horizon != FIT_EVER && faults_avoids(job, node))
        return none(why, "it fails tasks that do not fail elsewhere");
    if (count > 0 && count < job->needs->per_node)
        return none(why, "it has room for %u of the %u ranks that a node is to take", count,
                    job->needs->per_node);
    return count > 0 && job->needs->per_node > 0 ? job->needs->per_node : count;
}

bool fit_any_node(const struct job *job, enum fit_horizon horizon, const struct node *except)
{
    const struct choices *chosen = &job->needs->chosen;

    if (chosen->by_name && !chosen->patterns) {
        for (const struct choice *choice = chosen->by_name; choice; choice = choice->hh.next) {
            const struct node *node = nodes_find(job->state, choice->node);
            if (node && node != except && fit_count(job, node, horizon, NULL) > 0)
                return true;
        }
    } else if (horizon == FIT_NOW) {
        FREE_NODES_EACH (node, job->state)
            if (node != except && fit_count(job, node, horizon, NULL) > 0)
                return true;
    } else {
        ARRAY_EACH (node, &job->state->nodes.by_index)
            if (*node != except && fit_count(job, *node, horizon, NULL) > 0)
                return true;
    }
    return false;
}

uint64_t fit_slots_at_once(const struct job *job)
{
    return (uint64_t)job->needs->slots * (job->terms.kind == JOB_GANG ? job->tasks.count : 1);
}
