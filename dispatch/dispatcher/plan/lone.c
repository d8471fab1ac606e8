#include "dispatcher/plan/lone.h"

#include <math.h>
#include <string.h>

#include "dispatcher/plan/fit.h"

/* Updating a ranking for one changed node costs about as much as examining this many nodes. */
enum { LOOKS_A_CHANGE = 8 };

bool lone_needs_no_policy(const struct job *job)
{
    return job->tasks.count == 1 && job->input != INPUT_OPEN && job->tasks.records.count == 0 &&
           !(job->terms.flags & (JOB_AUTO | JOB_SPECULATE | JOB_NET | JOB_TAKES_FILES)) &&
           !choices_are_made(&job->needs->chosen) && strcmp(job->needs->policy, "adaptive") == 0;
}

bool lone_is_cheaper(const struct job *job)
{
    const struct nodes *nodes = &job->state->nodes;
    struct needs_plan *shared = job->needs->plan;
    uint64_t changes = nodes->changes - shared->asked_at_change;

    shared->asked_at_change = nodes->changes;
    return lone_needs_no_policy(job) && !job->plan->own->policy &&
           nodes->free_count <= LOOKS_A_CHANGE * (changes + 1);
}

struct offer {
    const struct node *node;
    double rate, fullness;
};

static bool is_better(struct offer a, struct offer b)
{
    if (a.rate != b.rate)
        return a.rate > b.rate;
    return a.fullness != b.fullness ? a.fullness < b.fullness : a.node->index < b.node->index;
}

bool lone_pick(const struct job *job, struct policy_pick *pick)
{
    struct offer best = {.rate = -1};

    FREE_NODES_EACH (node, job->state) {
        if (node->free_slots < job->needs->slots)
            continue;

        struct policy_node view = plan_view_of(node);
        struct offer offer = {node, weight_next_rate(&view, job->needs->slots),
                              view.busy_cpus / view.slots};
        if ((!best.node || is_better(offer, best)) && fit_count(job, node, FIT_NOW, NULL) > 0)
            best = offer;
    }
    *pick = (struct policy_pick){.tasks = 1, .ask_again = INFINITY};
    if (!best.node) {
        pick->reason.cause =
            fit_any_node(job, FIT_ONCE_CLEAR, NULL) ? POLICY_NO_ROOM : POLICY_NO_NODE;
        return false;
    }

    struct policy_node view = plan_view_of(best.node);
    pick->node = best.node->index;
    pick->reason = (struct policy_reason){
        .weight = (float)weight_live(&view), .cause = POLICY_FASTEST_FREE, .blind = !view.fresh};
    return true;
}
