#include "dispatcher/plan/vacancy.h"

#include <math.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/order.h"

/* The search ends once it has enough, and this many nodes more to choose from. */
enum { SPARE_NODES = 64 };

struct departure {
    const struct attempt *attempt;
    double time; /* INFINITY without a time limit */
};

typedef ARRAY(struct departure) departures;

static int by_time(const void *left, const void *right)
{
    const struct departure *a = left, *b = right;

    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (b->attempt->share > a->attempt->share) - (b->attempt->share < a->attempt->share);
}

static void list_departures(const struct node *node, bool guess, departures *list)
{
    double now = node->state->now;

    list->count = 0;
    for (const struct attempt *attempt = node->attempts; attempt; attempt = attempt->next) {
        struct departure departure = {attempt, attempt->since + job_time_limit(attempt->job) +
                                                   attempt->job->terms.grace};

        if (guess && isinf(departure.time))
            departure.time = now + (now - attempt->since);
        if (attempt->slots > 0 && attempt_holds_room(attempt))
            state_check(node->state, array_push(list, departure) == 0);
    }
    array_sort(list, by_time);
}

static void depart(struct room *room, const struct job *job, const struct attempt *attempt)
{
    room_add(room, job->needs, attempt->job->needs,
             (struct amount){.slots = attempt->share, .memory = attempt->memory}, 1);
}

double vacancy_time(const struct job *job, const struct node *node, unsigned tasks)
{
    struct room room = room_on(node, job->needs, FIT_NOW);
    struct amount amount = fit_amount(job, node);
    departures list = {0};
    double time = node->state->now;

    list_departures(node, true, &list);
    ARRAY_EACH (departure, &list) {
        if (room_count(&room, job->needs, amount) >= tasks)
            break;
        depart(&room, job, departure->attempt);
        time = departure->time;
    }
    array_release(&list);
    return time;
}

struct search {
    const struct job *job;
    const struct node *network; /* that the nodes must be on, or NULL */
    size_t wanted, spare_nodes;
    departures departures;
    vacancies *found;
};

static void search_node(struct search *search, struct node *node)
{
    const struct job *job = search->job;
    const struct claim *claim = node->plan ? node->plan->claim : NULL;
    bool claimed = claim && claim->job != job && claim->job != job->user->plan->claimant;

    if (fit_count(job, node, FIT_ONCE_CLEAR, NULL) == 0 ||
        (claimed && !order_precedes(job, claim->job)) ||
        (search->network && !gang_same_network(node, search->network)))
        return;

    struct vacancy vacancy = {.node = node, .time = job->state->now, .claimed = claimed};
    struct room room = room_on(node, job->needs, FIT_NOW);
    struct amount amount = fit_amount(job, node);
    search->spare_nodes += search->found->count >= search->wanted;
    list_departures(node, false, &search->departures);

    /* Ranks that must share a node have room only when all of them have. */
    size_t together = job->needs->per_node, wanted = together > 0 ? together : search->wanted;
    for (size_t gone = 0, tasks = 0; tasks < wanted;) {
        if (room_count(&room, job->needs, amount) >= (together > 0 ? together : tasks + 1)) {
            state_check(job->state, array_push(search->found, vacancy) == 0);
            tasks++;
        } else if (gone < search->departures.count) {
            const struct departure *departure = &search->departures.items[gone++];
            depart(&room, job, departure->attempt);
            vacancy.untimed += isinf(departure->time) != 0;
            vacancy.time = isinf(departure->time) ? vacancy.time : departure->time;
        } else {
            return;
        }
    }
}

static int by_prospect(const void *left, const void *right)
{
    const struct vacancy *a = left, *b = right;

    if (a->claimed != b->claimed)
        return a->claimed - b->claimed;
    if (a->untimed != b->untimed)
        return a->untimed < b->untimed ? -1 : 1;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->node->index > b->node->index) - (a->node->index < b->node->index);
}

bool vacancies_find_soonest(const struct job *job, vacancies *found)
{
    bool gang = job->terms.kind == JOB_GANG;
    size_t unit = job->needs->per_node > 0 ? job->needs->per_node : 1;
    struct search search = {.job = job,
                            .network = gang ? gang_room(job, FIT_ONCE_CLEAR).network : NULL,
                            .wanted = gang ? (job->tasks.count + unit - 1) / unit * unit : 1,
                            .found = found};

    for (struct node *node = job->state->nodes.free; node && search.spare_nodes < SPARE_NODES;
         node = node->next_free)
        search_node(&search, node);
    for (struct node *node = job->state->nodes.by_name; node && search.spare_nodes < SPARE_NODES;
         node = node->hh.next)
        if (node->free_slots == 0)
            search_node(&search, node);
    array_release(&search.departures);

    if (found->count < search.wanted)
        return false;
    array_sort(found, by_prospect);
    found->count = search.wanted;
    return true;
}
