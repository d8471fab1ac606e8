#include "dispatcher/gang.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "dispatcher/attempt.h"
#include "dispatcher/briefing.h"
#include "dispatcher/claim.h"
#include "dispatcher/events.h"
#include "dispatcher/fit.h"
#include "dispatcher/lifecycle.h"
#include "policy/gang.h"

struct seat {
    struct node *node;
    unsigned tasks;
    double weight;
};

/* Private networks behind two routers may have the same numbers, so the head must see both nodes
 * at their own addresses, or both at one router's. */
bool gang_same_network(const struct node *a, const struct node *b)
{
    bool direct = strcmp(a->peer, a->hello.address) == 0 && strcmp(b->peer, b->hello.address) == 0;

    return strcmp(a->hello.network, b->hello.network) == 0 &&
           (direct || strcmp(a->peer, b->peer) == 0);
}

static bool is_among(const struct node *node, const struct node *network)
{
    return !network || gang_same_network(node, network);
}

static bool is_first_of_its_network(const struct node *node)
{
    NODES_EACH (other, node->dispatcher)
        if (gang_same_network(other, node))
            return other == node;
    return true;
}

static uint64_t room_among(const struct job *job, const struct node *network,
                           enum fit_horizon horizon)
{
    uint64_t room = 0;

    NODES_EACH (node, job->dispatcher)
        if (node->listed && is_among(node, network))
            room += fit_count(job, node, horizon, NULL);
    return room;
}

/* A node of the network with the most room, or NULL for a job that may span networks. */
static const struct node *roomiest_network(const struct job *job, enum fit_horizon horizon)
{
    const struct node *best = NULL;
    uint64_t most = 0;

    if (!(job->spec.flags & JOB_ONE_NETWORK))
        return NULL;
    NODES_EACH (node, job->dispatcher) {
        uint64_t room = is_first_of_its_network(node) ? room_among(job, node, horizon) : 0;

        if (room > most) {
            best = node;
            most = room;
        }
    }
    return best;
}

int gang_check_possible(const struct job *job, struct error *error)
{
    uint64_t in_all = room_among(job, NULL, FIT_EVER);
    uint64_t together = room_among(job, roomiest_network(job, FIT_EVER), FIT_EVER);

    if (in_all == 0 || together >= job->tasks.count)
        return 0;
    if (in_all < job->tasks.count)
        return error_set(error, ENODEV, "it needs room for %u at once, and the cluster has %llu",
                         job->tasks.count, (unsigned long long)in_all);
    return error_set(error, ENETUNREACH,
                     "it needs room for %u on nodes that reach each other, and no one network has "
                     "room for more than %llu",
                     job->tasks.count, (unsigned long long)together);
}

/* Fills `seats`, one for each node, if that beats `best_rate`, which it then raises. */
static void place_among(const struct job *job, const struct node *network, struct seat *seats,
                        double *best_rate)
{
    size_t count = nodes_count(job->dispatcher);
    struct policy_node *states = calloc(count, sizeof *states);
    unsigned *placed = calloc(count, sizeof *placed);
    double rate = -1;

    if (states && placed) {
        NODES_EACH (node, job->dispatcher)
            if (is_among(node, network))
                states[node->index] = fit_describe(job, node);
        rate = gang_place(states, count, job->tasks.count, job->needs.slots, placed);
    }
    if (states && placed && rate > *best_rate) {
        *best_rate = rate;
        for (size_t i = 0; i < count; i++)
            seats[i] = (struct seat){nodes_at(job->dispatcher, i), placed[i],
                                     placed[i] ? weight_live(&states[i]) : 0};
    }
    free(states);
    free(placed);
}

static int by_weight(const void *left, const void *right)
{
    const struct seat *a = left, *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return strverscmp(a->node->name, b->node->name);
}

static bool place(const struct job *job, struct seat *seats)
{
    double rate = -1;

    if (!(job->spec.flags & JOB_ONE_NETWORK))
        place_among(job, NULL, seats, &rate);
    else
        NODES_EACH (node, job->dispatcher)
            if (is_first_of_its_network(node))
                place_among(job, node, seats, &rate);
    if (rate >= 0)
        qsort(seats, nodes_count(job->dispatcher), sizeof *seats, by_weight);
    return rate >= 0;
}

static json_t *list_places(struct job *job, uint32_t ranks, struct error *error)
{
    size_t count = nodes_count(job->dispatcher);
    uint64_t room = room_among(job, roomiest_network(job, FIT_NOW), FIT_NOW);
    struct seat *seats = calloc(count + 1, sizeof *seats);
    json_t *places = NULL;

    job->tasks.count = ranks > 0 ? ranks : room;
    if (room == 0 || room < ranks)
        error_set(error, EAGAIN, "no one network has more than %llu free slots now",
                  (unsigned long long)room);
    else if (seats && place(job, seats))
        places = json_array();
    for (size_t i = 0; places && i < count && seats[i].tasks > 0; i++)
        json_append(&places,
                    json_pack("{ss so si}", "name", seats[i].node->name, "address",
                              json_of_text(seats[i].node->hello.address), "ranks", seats[i].tasks));
    free(seats);
    return places;
}

json_t *gang_advise(struct dispatcher *dispatcher, const char *user, uint32_t ranks,
                    struct error *error)
{
    struct job_spec spec = {
        .token = 1, .kind = JOB_GANG, .flags = JOB_ONE_NETWORK, .command = "true", .folder = "/"};
    struct pack packed = {0};

    job_spec_pack(&packed, &spec);

    struct job *imagined =
        packed.failed ? NULL : job_create(dispatcher, 0, user, packed.data, packed.size, error);
    json_t *places = imagined ? list_places(imagined, ranks, error) : NULL;
    job_destroy(imagined);
    pack_release(&packed);
    return places;
}

/* A node that turned out to lack the folder could not be replaced once the others had started. */
static bool all_are_ready(struct job *job, const struct seat *seats, size_t count)
{
    bool ready = true;

    for (size_t i = 0; i < count; i++) {
        struct stint *stint = seats[i].tasks ? stint_find_or_add(job, seats[i].node) : NULL;

        if (stint)
            briefing_give(stint);
        ready &= !seats[i].tasks || (stint && briefing_is_complete(stint));
    }
    for (size_t i = 0; !ready && i < count; i++)
        if (seats[i].tasks)
            claim_node(job, seats[i].node, seats[i].tasks);
    return ready;
}

static void start_seats(struct job *job, const struct seat *seats, size_t count)
{
    char size[32];
    struct attempt_order order = {.variables = {size, 1}};

    order.variables.size += (size_t)snprintf(size, sizeof size, "VAGUS_TASKS=%u", job->tasks.count);
    for (size_t i = 0; i < count; i++) {
        order.reason = (struct policy_reason){.weight = (float)seats[i].weight,
                                              .cause = POLICY_FASTEST_FREE,
                                              .blind = !seats[i].node->load.fresh};
        for (unsigned task = 0; task < seats[i].tasks; task++, order.index++) {
            bool cancelled = tasks_at(&job->tasks, order.index)->done;

            if (!cancelled && !attempt_start(job, seats[i].node, &order)) {
                lifecycle_stop(job, JOB_FAILED, true, "the head ran out of memory");
                return;
            }
        }
    }
}

bool gang_start(struct job *job, bool may_claim)
{
    size_t count = nodes_count(job->dispatcher);
    struct seat *seats = calloc(count + 1, sizeof *seats);
    bool placed = seats && place(job, seats);
    bool started = placed && all_are_ready(job, seats, count);

    if (started) {
        claim_drop(job);
        start_seats(job, seats, count);
    } else if (!placed && (may_claim || job->claiming)) {
        claim_room(job, job->tasks.count, roomiest_network(job, FIT_ONCE_CLEAR));
    }
    free(seats);
    return started;
}

void gang_start_everywhere(struct job *job)
{
    struct seat *seats = calloc(nodes_count(job->dispatcher) + 1, sizeof *seats);
    uint32_t count = 0;

    NODES_EACH (node, job->dispatcher)
        if (seats && fit_count(job, node, FIT_NOW, NULL) > 0 &&
            tasks_add(&job->tasks, count + 1, (struct string_list){0}) == 0)
            seats[count++] = (struct seat){.node = node, .tasks = 1};
    if (count == 0) {
        lifecycle_stop(job, JOB_UNRUNNABLE, false, "no node that could run it is up");
    } else {
        qsort(seats, count, sizeof *seats, by_weight);
        event_tasks_added(job, 0);
        lifecycle_close_input(job, false);
        start_seats(job, seats, count);
    }
    free(seats);
}
