#include "dispatcher/plan/fit.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/faults.h"

static const double MIB = 1 << 20;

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

struct room room_on(const struct node *node, const struct needs *needs, enum fit_horizon horizon)
{
    bool now = horizon == FIT_NOW;
    uint64_t memory = horizon == FIT_EVER ? node->info->memory : node_usable_memory(node);
    struct room room = {.slots = (int64_t)node->info->slots - (now ? node->used_slots : 0),
                        .memory = (int64_t)memory - (int64_t)(now ? node->reserved_memory : 0)};

    for (size_t i = 0; i < needs->resources.count; i++) {
        const struct resource *resource =
            resources_find(&node->resources, needs->resources.items[i].name);
        room.resources[i] = (int64_t)resource->total - (now ? resource->used : 0);
    }
    return room;
}

void room_add(struct room *room, const struct needs *needs, const struct job *holder, int tasks)
{
    room->slots += tasks * (int64_t)holder->needs->slots;
    room->memory += tasks * (int64_t)holder->terms.memory;
    for (size_t i = 0; i < needs->resources.count; i++)
        ARRAY_EACH (held, &holder->needs->resources)
            if (strcasecmp(held->name, needs->resources.items[i].name) == 0)
                room->resources[i] += tasks * (int64_t)held->count;
}

static unsigned at_most(unsigned count, int64_t free, uint64_t each)
{
    if (each == 0)
        return count;
    if (free < (int64_t)each)
        return 0;
    return (uint64_t)free / each < count ? (unsigned)((uint64_t)free / each) : count;
}

unsigned room_count(const struct room *room, const struct needs *needs, uint64_t memory)
{
    unsigned count = at_most(at_most(UINT_MAX, room->slots, needs->slots), room->memory, memory);

    for (size_t i = 0; i < needs->resources.count; i++)
        count = at_most(count, room->resources[i], needs->resources.items[i].count);
    return count;
}

static void explain_lack(const struct job *job, const struct node *node, const struct room *room,
                         enum fit_horizon horizon, struct error *why)
{
    const struct needs *needs = job->needs;
    unsigned slots = node->info->slots;

    for (size_t i = needs->resources.count; i-- > 0;) {
        const struct need *need = &needs->resources.items[i];
        bool some_taken = room->resources[i] < resources_find(&node->resources, need->name)->total;
        if (room->resources[i] < need->count)
            none(why, "it has %.0f %s%s, and a task takes %u", fmax((double)room->resources[i], 0),
                 need->name, some_taken ? " free" : "", need->count);
    }
    if (job->terms.memory > 0 && room->memory < (int64_t)job->terms.memory)
        none(why, "it has %.0f MiB of memory%s, and a task takes %.0f",
             fmax((double)room->memory, 0) / MIB, horizon == FIT_EVER ? "" : " free",
             ceil((double)job->terms.memory / MIB));
    if (needs->slots > slots)
        none(why, "it has %u slot%s, and a task takes %u", slots, slots == 1 ? "" : "s",
             needs->slots);
    else if (needs->slots > 0 && room->slots < needs->slots)
        none(why, "%.0f of its %u slots are taken", fmin(node->used_slots, slots), slots);
}

/* ---- Conditions ---- */

static bool admits(const struct needs *needs, const struct node *node, struct error *why)
{
    const Pb__NodeInfo *info = node->info;

    if (needs->choices && !needs_choice(needs, node->name))
        return none(why, "the job names other nodes");
    if (node->revoked || !node->listed || info->slots == 0)
        return none(why, node->revoked ? "its key is revoked" : "it has no slots");
    if (info->user[0] && strcmp(info->user, needs->user->name) != 0)
        return none(why, "its worker runs tasks for %s only", info->user);
    if (!info->runs_root && needs->user->is_root)
        return none(why, "its worker runs no tasks as root without --allow-root");
    return true;
}

static bool is_in_condition(const struct needs *needs, const struct node *node, bool for_upkeep,
                            struct error *why)
{
    if (for_upkeep ? !node_is_connected(node) : !node_takes_work(node)) {
        const char *reason, *state = node_state(node, &reason);
        return none(why, "it is %s%s%s", state, reason[0] ? ": " : "", reason);
    }
    ARRAY_EACH (requirement, &needs->requirements) {
        double value = metric_value(requirement->metric, node);

        if (isnan(value))
            return none(why, "it reports no %s", requirement->metric->name);
        if (!requirement_holds(requirement, value))
            return none(why, "its %s is %g, and the job requires %s", requirement->metric->name,
                        value, requirement->text);
    }
    return true;
}

unsigned fit_count_needs(const struct needs *needs, const struct node *node,
                         enum fit_horizon horizon, unsigned ahead)
{
    if (!admits(needs, node, NULL) ||
        (horizon != FIT_EVER && !is_in_condition(needs, node, false, NULL)))
        return 0;

    struct room room = room_on(node, needs, horizon);
    room.slots += (int64_t)ahead * node->info->slots;
    return room_count(&room, needs, needs->least_memory);
}

static unsigned count_now(const struct job *job, const struct node *node, struct room *room,
                          struct error *why)
{
    const struct job_turns *own = job_turns_if_any(job);
    const struct claim *claim = node->plan->claim;

    if (own && !claim)
        room->slots += (int64_t)own->ahead_per_slot * node->info->slots;
    unsigned count = room_count(room, job->needs, job->terms.memory);
    if (count == 0 && why)
        explain_lack(job, node, room, FIT_NOW, why);
    if (count == 0 || !claim || !claim_binds(node->plan->claim, job))
        return count;

    room_add(room, job->needs, claim->job, -(int)node->plan->claimed_tasks);
    count = room_count(room, job->needs, job->terms.memory);
    return count > 0 ? count : none(why, "it is being cleared for job %" PRIu64, claim->job->id);
}

unsigned fit_count(const struct job *job, const struct node *node, enum fit_horizon horizon,
                   struct error *why)
{
    /* A command for every node is how an administrator looks into those that are kept from work. */
    bool for_upkeep = job->terms.kind == JOB_EVERYWHERE && job->terms.by_admin;

    if (!admits(job->needs, node, why))
        return 0;
    const struct tally *tally = tallies_find(&job->tallies, node);
    if (tally_why_unfit(tally) && !(tally->unfit_for_now && horizon == FIT_EVER))
        return none(why, "%s", tally->why_unfit);
    if (horizon != FIT_EVER && !is_in_condition(job->needs, node, for_upkeep, why))
        return 0;

    struct room room = room_on(node, job->needs, horizon);
    unsigned count = horizon == FIT_NOW ? count_now(job, node, &room, why)
                                        : room_count(&room, job->needs, job->terms.memory);
    if (count == 0 && why && horizon != FIT_NOW)
        explain_lack(job, node, &room, horizon, why);
    if (count > 0 && horizon != FIT_EVER && faults_avoids(job, node))
        return none(why, "it fails tasks that do not fail elsewhere");
    return count;
}

bool fit_any_node(const struct job *job, enum fit_horizon horizon, const struct node *except)
{
    if (job->needs->choices) {
        for (const struct choice *choice = job->needs->choices; choice; choice = choice->hh.next) {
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
