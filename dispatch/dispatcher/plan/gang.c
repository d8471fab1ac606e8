#include "dispatcher/plan/gang.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/order.h"
#include "dispatcher/plan/place.h"
#include "dispatcher/state/settle.h"
#include "dispatcher/state/submission.h"
#include "policy/gang.h"

/* ---- Networks ---- */

/* Private networks behind two routers may have the same numbers, so the head must see both nodes
 * at their own addresses, or both at one router's. */
static const char *router_of(const struct node *node)
{
    return strcmp(node->peer, node->info->address) == 0 ? "" : node->peer;
}

static int compare_networks(const struct node *a, const struct node *b)
{
    int order = strcmp(a->info->network, b->info->network);

    return order != 0 ? order : strcmp(router_of(a), router_of(b));
}

bool gang_same_network(const struct node *a, const struct node *b)
{
    return compare_networks(a, b) == 0;
}

static int by_index(const void *left, const void *right)
{
    uint32_t a = ((const struct gang_share *)left)->node->index;
    uint32_t b = ((const struct gang_share *)right)->node->index;

    return (a > b) - (a < b);
}

static int by_network(const void *left, const void *right)
{
    int order = compare_networks(((const struct gang_share *)left)->node,
                                 ((const struct gang_share *)right)->node);

    return order != 0 ? order : by_index(left, right);
}

static bool keeps_to_one_network(const struct job *job)
{
    return job->terms.flags & JOB_ONE_NETWORK;
}

/* The ranks that a running gang would give back there. */
static unsigned ranks_on(const struct job *job, const struct node *node, bool *starved)
{
    unsigned ranks = 0;

    for (const struct attempt *each = job->attempts ? node->attempts : NULL; each;
         each = each->next) {
        ranks += each->job == job;
        *starved |= each->job == job && each->plan.starved_since > 0;
    }
    return ranks;
}

static void add_offer(const struct job *job, struct node *node, enum fit_horizon horizon,
                      gang_shares *offers)
{
    struct gang_share offer = {.node = node, .tasks = fit_count(job, node, horizon, NULL)};
    bool starved = false;

    if (horizon == FIT_NOW && node_takes_work(node))
        offer.tasks += ranks_on(job, node, &starved);
    if (offer.tasks > 0 && !starved)
        state_check(job->state, array_push(offers, offer) == 0);
}

/* Each node with all the tasks that fit there. Nodes that the job may use at once are in a row. */
static gang_shares list_offers(const struct job *job, enum fit_horizon horizon)
{
    gang_shares offers = {0};

    if (horizon == FIT_NOW && job->needs->slots > 0 && !job->attempts)
        FREE_NODES_EACH (node, job->state)
            add_offer(job, node, horizon, &offers);
    else
        NODES_EACH (node, job->state)
            add_offer(job, node, horizon, &offers);
    array_sort(&offers, keeps_to_one_network(job) ? by_network : by_index);
    return offers;
}

struct row {
    size_t first, end;
    uint64_t tasks;
};

/* Start `row` zeroed. */
static bool next_row(const struct job *job, const gang_shares *offers, struct row *row)
{
    *row = (struct row){.first = row->end, .end = row->end};
    while (row->end < offers->count &&
           (!keeps_to_one_network(job) ||
            gang_same_network(offers->items[row->first].node, offers->items[row->end].node)))
        row->tasks += offers->items[row->end++].tasks;
    return row->end > row->first;
}

struct gang_room gang_room(const struct job *job, enum fit_horizon horizon)
{
    gang_shares offers = list_offers(job, horizon);
    struct gang_room room = {0};

    for (struct row row = {0}; next_row(job, &offers, &row);) {
        room.in_all += row.tasks;
        if (row.tasks > room.together) {
            room.together = row.tasks;
            room.network = keeps_to_one_network(job) ? offers.items[row.first].node : NULL;
        }
    }
    array_release(&offers);
    return room;
}

/* ---- Placing ---- */

/* Replaces `shares` if the slowest rank would beat `best_rate`, which it then raises. */
static void place_in_row(const struct job *job, uint32_t ranks, const struct gang_share *offers,
                         size_t count, gang_shares *shares, double *best_rate)
{
    struct policy_node *views = calloc(count, sizeof *views);
    unsigned *placed = calloc(count, sizeof *placed);

    if (state_check(job->state, views && placed && array_reserve(shares, count) == 0)) {
        for (size_t i = 0; i < count; i++) {
            views[i] = plan_view_of(offers[i].node);
            views[i].busy_cpus -= ranks_on(job, offers[i].node, &(bool){false}) * job->needs->slots;
            views[i].room = offers[i].tasks;
        }
        double rate = gang_place(views, count, ranks, job->needs->slots, placed);
        if (rate > *best_rate) {
            *best_rate = rate;
            shares->count = 0;
            for (size_t i = 0; i < count; i++)
                if (placed[i] > 0)
                    shares->items[shares->count++] =
                        (struct gang_share){offers[i].node, placed[i], weight_live(&views[i])};
        }
    }
    free(views);
    free(placed);
}

static int by_weight(const void *left, const void *right)
{
    const struct gang_share *a = left, *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strverscmp(a->node->name, b->node->name);
}

/* Returns the pace of the slowest rank, or -1 if there is no room. */
static double place_ranks(const struct job *job, uint32_t ranks, gang_shares *shares)
{
    double rate = -1;

    shares->count = 0;
    if (job->state->nodes.free_slots + job->slots < (double)ranks * job->needs->slots)
        return rate;

    gang_shares offers = list_offers(job, FIT_NOW);
    for (struct row row = {0}; next_row(job, &offers, &row);)
        if (row.tasks >= ranks)
            place_in_row(job, ranks, &offers.items[row.first], row.end - row.first, shares, &rate);
    array_release(&offers);
    array_sort(shares, by_weight);
    return rate;
}

static bool place(const struct job *job, uint32_t ranks, gang_shares *shares)
{
    return place_ranks(job, ranks, shares) >= 0;
}

double gang_pace_elsewhere(const struct job *job)
{
    gang_shares shares = {0};
    double pace = place_ranks(job, job->tasks.count, &shares);

    array_release(&shares);
    return pace;
}

int plan_advise(struct user *user, uint32_t ranks, gang_shares *shares, struct error *error)
{
    Pb__JobSpec spec = {MESSAGE(job_spec),        .token = 1,        .kind = JOB_GANG,
                        .flags = JOB_ONE_NETWORK, .command = "true", .folder = "/"};
    struct job *imagined =
        job_create(user->state, 0,
                   &(Pb__Submitted){MESSAGE(submitted), .user = user->name, .spec = &spec}, error);

    if (!imagined)
        return -1;
    uint64_t room = gang_room(imagined, FIT_NOW).together;
    bool placed = room > 0 && place(imagined, ranks > 0 ? ranks : (uint32_t)room, shares);
    job_destroy(imagined);
    return placed ? 0
                  : error_set(error, EAGAIN,
                              "no one network has more than %" PRIu64 " free slots now", room);
}

/* ---- Starting ---- */

/* A node that turned out to lack the folder could not be replaced once the others had started. */
static bool all_are_ready(struct job *job, const gang_shares *shares)
{
    bool ready = true;

    ARRAY_EACH (share, shares) {
        const struct tally *tally = tallies_find(&job->tallies, share->node);

        ready &= tally_is_briefed(tally) && tally->ready;
        if (!tally_is_briefed(tally))
            state_emit(job->state, job, share->node, 0, &(Pb__Briefed){MESSAGE(briefed)});
    }
    return ready;
}

static unsigned spare_slots(const struct job *job, const struct gang_share *share)
{
    return job->needs->exclusive ? share->node->info->slots - share->tasks * job->needs->slots : 0;
}

static bool stays_within_cap(const struct job *job, const gang_shares *shares)
{
    double slots = job->user->slots + (double)fit_slots_at_once(job);

    ARRAY_EACH (share, shares)
        slots += spare_slots(job, share);
    return slots <= (double)user_caps(job->state, job->user).slots;
}

static void start_shares(struct job *job, const gang_shares *shares)
{
    char size[32];
    struct assignment assignment = {.variables = {size, 1}};

    assignment.variables.size +=
        (size_t)snprintf(size, sizeof size, "VAGUS_TASKS=%u", job->tasks.count);
    ARRAY_EACH (share, shares) {
        assignment.reason = (struct policy_reason){.weight = (float)share->weight,
                                                   .cause = POLICY_FASTEST_FREE,
                                                   .blind = !share->node->fresh};
        assignment.spare_slots = spare_slots(job, share);
        for (unsigned task = 0; task < share->tasks; task++, assignment.index++) {
            if (tasks_at(&job->tasks, assignment.index)->done) /* it was cancelled */
                continue;
            place_at(job, share->node, &assignment);
            assignment.spare_slots = 0;
        }
    }
}

static bool place_sparing_claims(const struct plan *plan, struct job_turns *own,
                                 gang_shares *shares)
{
    own->sparing_claims = plan->claims != NULL;
    bool placed = own->sparing_claims && place(own->job, own->job->tasks.count, shares);
    own->sparing_claims = false;
    return placed || place(own->job, own->job->tasks.count, shares);
}

bool gang_start(struct plan *plan, struct job *job, struct policy_reason *refusal)
{
    struct job_turns *own = job_turns(job);
    gang_shares shares = {0};
    bool placed = own && place_sparing_claims(plan, own, &shares);

    if (placed && claims_make_wanted(plan, job))
        placed = place_sparing_claims(plan, own, &shares);

    if (placed && !stays_within_cap(job, &shares)) {
        refusal->cause = POLICY_NO_NODE;
        array_release(&shares);
        return false;
    }

    bool ready = placed && all_are_ready(job, &shares);
    if (ready) {
        claim_withdraw(plan, job);
        order_take_turn(plan, own);
        start_shares(job, &shares);
    } else if (placed) {
        claim_shares(plan, job, &shares);
    } else if (own) {
        claim_give_up_shares(plan, job);
    }
    refusal->cause = POLICY_NO_ROOM;
    array_release(&shares);
    return ready;
}

void gang_start_everywhere(struct job *job)
{
    gang_shares shares = list_offers(job, FIT_NOW);

    ARRAY_EACH (share, &shares) {
        share->tasks = 1;
        if (!submission_add_task(job, job->tasks.count + 1))
            shares.count = 0;
    }
    if (shares.count == 0) {
        settle_stop(job, JOB_UNRUNNABLE, false, "no node that could run it is up");
    } else {
        array_sort(&shares, by_weight);
        settle_close_input(job, false);
        start_shares(job, &shares);
    }
    array_release(&shares);
}
