#include "dispatcher/plan/gang.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "control/ranks/protocol.h"
#include "control/ranks/seat.h"
#include "dispatcher/plan/allocation.h"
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

bool gang_is_unsized(const struct job *job)
{
    return job->terms.flags & JOB_UNSIZED && job->started == 0 && job->tasks.count <= 1;
}

/* Reduces `tasks` to one for each physical core. A node with no more slots than cores needs no
 * reduction. */
static unsigned one_for_each_core(const struct job *job, const struct node *node, unsigned tasks)
{
    const Pb__NodeInfo *info = node->info;
    double threads = fmax(info->threads_per_core, 1);
    double slots_a_core = fmin(threads, info->slots * threads / fmax(info->cores, 1));

    if (slots_a_core <= job->needs->slots || job->needs->per_node > 0)
        return tasks;
    return (unsigned)ceil(tasks * job->needs->slots / slots_a_core);
}

static void add_offer(const struct job *job, struct node *node, enum fit_horizon horizon,
                      gang_shares *offers)
{
    struct gang_share offer = {.node = node, .tasks = fit_count(job, node, horizon, NULL)};
    bool starved = false;

    if (job->terms.flags & JOB_PER_CORE && gang_is_unsized(job))
        offer.tasks = one_for_each_core(job, node, offer.tasks);
    if (horizon == FIT_NOW && node_takes_work(node))
        offer.tasks += ranks_on(job, node, &starved);
    if (offer.tasks > 0 && !starved)
        state_check(job->state, array_push(offers, offer) == 0);
}

/* Lists each node with the number of tasks that fit there. Nodes that the job may use together are
 * adjacent in the list. */
static gang_shares list_offers(const struct job *job, enum fit_horizon horizon, bool by_networks)
{
    gang_shares offers = {0};

    if (horizon == FIT_NOW && job->needs->slots > 0 && !job->attempts)
        FREE_NODES_EACH (node, job->state)
            add_offer(job, node, horizon, &offers);
    else
        NODES_EACH (node, job->state)
            add_offer(job, node, horizon, &offers);
    array_sort(&offers, by_networks ? by_network : by_index);
    return offers;
}

struct row {
    size_t first, end;
    uint64_t tasks;
};

/* Start `row` zeroed. */
static bool next_row(const gang_shares *offers, bool by_networks, struct row *row)
{
    *row = (struct row){.first = row->end, .end = row->end};
    while (row->end < offers->count &&
           (!by_networks ||
            gang_same_network(offers->items[row->first].node, offers->items[row->end].node)))
        row->tasks += offers->items[row->end++].tasks;
    return row->end > row->first;
}

static struct gang_room measure_room(const struct job *job, enum fit_horizon horizon,
                                     bool by_networks)
{
    gang_shares offers = list_offers(job, horizon, by_networks);
    struct gang_room room = {0};

    for (struct row row = {0}; next_row(&offers, by_networks, &row);) {
        room.in_all += row.tasks;
        if (row.tasks > room.together) {
            room.together = row.tasks;
            room.network = by_networks ? offers.items[row.first].node : NULL;
        }
    }
    array_release(&offers);
    return room;
}

bool gang_keeps_to_one_network(const struct job *job, enum fit_horizon horizon)
{
    if (!(job->terms.flags & JOB_MAY_SPAN) || gang_is_unsized(job))
        return job->terms.flags & JOB_ONE_NETWORK;
    return measure_room(job, horizon == FIT_EVER ? FIT_EVER : FIT_ONCE_CLEAR, true).together >=
           job->tasks.count;
}

struct gang_room gang_room(const struct job *job, enum fit_horizon horizon)
{
    return measure_room(job, horizon, gang_keeps_to_one_network(job, horizon));
}

/* ---- Placing ---- */

/* Replaces `shares` if the slowest rank would beat `best_rate`, which it then raises. */
static void place_in_row(const struct job *job, uint32_t ranks, const struct gang_share *offers,
                         size_t count, gang_shares *shares, double *best_rate)
{
    struct policy_node *views = calloc(count, sizeof *views);
    unsigned *placed = calloc(count, sizeof *placed);
    unsigned unit = MAX(job->needs->per_node, 1); /* ranks that are placed as one */

    if (state_check(job->state, views && placed && array_reserve(shares, count) == 0)) {
        for (size_t i = 0; i < count; i++) {
            views[i] = plan_view_of(offers[i].node);
            views[i].busy_cpus -= ranks_on(job, offers[i].node, &(bool){false}) * job->needs->slots;
            views[i].room = job->needs->per_node > 0 ? 1 : offers[i].tasks;
        }
        double rate =
            gang_place(views, count, (ranks + unit - 1) / unit, job->needs->slots * unit, placed);
        if (rate > *best_rate) {
            *best_rate = rate;
            shares->count = 0;
            for (size_t i = 0; i < count; i++)
                if (placed[i] > 0)
                    shares->items[shares->count++] = (struct gang_share){
                        offers[i].node, placed[i] * unit, weight_live(&views[i])};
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

    bool by_networks = gang_keeps_to_one_network(job, FIT_NOW);
    gang_shares offers = list_offers(job, FIT_NOW, by_networks);
    for (struct row row = {0}; next_row(&offers, by_networks, &row);)
        if (row.tasks >= ranks)
            place_in_row(job, ranks, &offers.items[row.first], row.end - row.first, shares, &rate);
    array_release(&offers);
    array_sort(shares, by_weight);
    if (shares->count > 0 && job->needs->per_node > 0)
        shares->items[shares->count - 1].tasks -= shares->count * job->needs->per_node - ranks;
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
    Pb__JobSpec spec = {
        MESSAGE(job_spec), .token = 1,
        .kind = JOB_GANG,  .flags = JOB_ONE_NETWORK | (ranks == 0 ? JOB_UNSIZED | JOB_PER_CORE : 0),
        .command = "true", .folder = "/"};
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
bool gang_nodes_are_ready(struct job *job, const gang_shares *shares)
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
    double slots = job->user->slots;

    ARRAY_EACH (share, shares)
        slots += share->tasks * job->needs->slots + spare_slots(job, share);
    return slots <= (double)user_caps(job->state, job->user).slots;
}

static void start_task(struct job *job, const struct gang_share *share,
                       struct assignment assignment)
{
    assignment.reason = (struct policy_reason){
        .weight = (float)share->weight, .cause = POLICY_FASTEST_FREE, .blind = !share->node->fresh};
    if (!tasks_at(&job->tasks, assignment.index)->done) /* or it was cancelled */
        place_at(job, share->node, &assignment);
}

static void describe_rank(struct pack *variables, uint32_t count, size_t node, unsigned local_rank)
{
    variables->size = 0;
    pack_format(variables, "VAGUS_TASKS=%u", count);
    pack_format(variables, "VAGUS_NODE_INDEX=%zu", node);
    pack_format(variables, "VAGUS_LOCAL_RANK=%u", local_rank);
}

/* A network is numbered by the index of its first node. */
static size_t network_of(const gang_shares *shares, const struct gang_share *share)
{
    size_t first = 0;

    while (!gang_same_network(shares->items[first].node, share->node))
        first++;
    return first;
}

/* Tells the user, and returns true, if the nodes are in several. */
static bool note_networks(struct job *job, const gang_shares *shares)
{
    size_t networks = 0;

    ARRAY_EACH (share, shares)
        networks += network_of(shares, share) == (size_t)(share - shares->items);
    if (networks > 1)
        job_notice(job,
                   "no one network has room for all its ranks, so it spans %zu; what passes "
                   "between them goes through the head",
                   networks);
    return networks > 1;
}

/* An allocation's script starts last, so that all its slots are held by then. */
void gang_start_shares(struct job *job, const gang_shares *shares, const struct attempt *parent)
{
    bool is_allocation = job->terms.flags & JOB_ALLOCATION;
    bool spans = job->terms.flags & JOB_MAY_SPAN && note_networks(job, shares);
    struct pack variables = {0};
    uint32_t count = 0, index = 0;

    ARRAY_EACH (share, shares)
        count += share->tasks;
    while (job->tasks.count < count)
        if (!submission_add_task(job, job->tasks.count))
            return;
    ARRAY_EACH (share, shares)
        for (unsigned task = 0; task < share->tasks; task++, index++) {
            describe_rank(&variables, count, (size_t)(share - shares->items), task);
            if (job->terms.flags & JOB_MAY_SPAN)
                pack_format(&variables, SEAT_NETWORK_VARIABLE "=%zd",
                            spans ? (ssize_t)network_of(shares, share) : -1);
            if (index > 0 || !is_allocation)
                start_task(job, share,
                           (struct assignment){
                               .index = index,
                               .spare_slots = task == 0 && !parent ? spare_slots(job, share) : 0,
                               .parent = parent,
                               .variables = string_list_of(&variables)});
        }
    if (is_allocation) {
        describe_rank(&variables, count, 0, 0);
        allocation_describe(job, shares, &variables);
        start_task(job, shares->items,
                   (struct assignment){.spare_slots = parent ? 0 : spare_slots(job, shares->items),
                                       .parent = parent,
                                       .variables = string_list_of(&variables)});
    }
    state_check(job->state, !variables.failed);
    pack_release(&variables);
}

static bool place_all(const struct job *job, gang_shares *shares)
{
    double ranks = job->tasks.count;

    if (gang_is_unsized(job)) {
        double allowed = (double)user_caps(job->state, job->user).slots - job->user->slots;

        ranks = fmin(fmin((double)gang_room(job, FIT_NOW).together, RANKS_MOST_AT_ONCE),
                     allowed / job->needs->slots);
    }
    return place(job, (uint32_t)fmax(ranks, 1), shares);
}

static bool place_sparing_claims(const struct plan *plan, struct job_turns *own,
                                 gang_shares *shares)
{
    own->sparing_claims = plan->claims != NULL;
    bool placed = own->sparing_claims && place_all(own->job, shares);
    own->sparing_claims = false;
    return placed || place_all(own->job, shares);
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

    bool ready = placed && gang_nodes_are_ready(job, &shares);
    if (ready) {
        claim_withdraw(plan, job);
        order_take_turn(plan, own);
        gang_start_shares(job, &shares, NULL);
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
    gang_shares shares = list_offers(job, FIT_NOW, false);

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
        gang_start_shares(job, &shares, NULL);
    }
    array_release(&shares);
}
