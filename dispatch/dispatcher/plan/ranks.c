/* Ranks that a running gang adds. */
#include <errno.h>

#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/place.h"
#include "dispatcher/state/submission.h"

static struct node *best_node(const struct job *job, struct error *error)
{
    struct node *best = NULL;
    double best_rate = -1;

    FREE_NODES_EACH (node, job->state) {
        struct policy_node view = plan_view_of(node);
        double rate = weight_next_rate(&view, job->needs->slots);

        if (rate > best_rate && fit_count(job, node, FIT_NOW, NULL) > 0) {
            best = node;
            best_rate = rate;
        }
    }
    if (!best)
        error_set(error, EAGAIN, "no node has room for another rank now");
    return best;
}

/* Each rank that holds a slot may lend it to one spawned rank, which can use the core while the
 * first is idle. */
static bool has_slot_to_lend(const struct job *job, const struct node *node)
{
    int spare = 0;

    for (const struct attempt *attempt = node->attempts; attempt; attempt = attempt->next)
        if (attempt->job == job && attempt_holds_room(attempt))
            spare += attempt->slots > 0 ? 1 : -1;
    return node_is_connected(node) && spare > 0;
}

static struct node *choose_node(const struct job *job, const char *name, bool takes_slot,
                                struct error *error)
{
    struct node *node = nodes_find(job->state, name);
    struct error why;

    if (job_is_stopped(job))
        error_set(error, ECANCELED, "the job is being stopped");
    else if (takes_slot &&
             job->user->slots + job->needs->slots > user_caps(job->state, job->user).slots)
        error_set(error, EAGAIN, "%s holds as many slots as their cap allows", job->user->name);
    else if (!name[0] && takes_slot)
        return best_node(job, error);
    else if (!node)
        error_set(error, ENOENT, "there is no node %s; `vagus nodes` lists them", name);
    else if (!takes_slot && !has_slot_to_lend(job, node))
        error_set(error, EAGAIN, "the job has no slot to share on %s", node->name);
    else if (takes_slot && fit_count(job, node, FIT_NOW, &why) == 0)
        error_set(error, EAGAIN, "%s cannot take another rank: %s", node->name, why.text);
    else
        return node;
    return NULL;
}

uint32_t plan_add_rank(struct job *job, const char *name, const char *command, bool takes_slot,
                       struct error *error)
{
    struct node *node = choose_node(job, name, takes_slot, error);

    if (!node)
        return TASKS_NONE;

    struct policy_node view = plan_view_of(node);
    struct assignment assignment = {
        .index = job->tasks.count,
        .reason = {(float)weight_live(&view), POLICY_FASTEST_FREE, !view.fresh},
        .without_slot = !takes_slot,
        .command = command};
    if (submission_add_task(job, assignment.index) && place_at(job, node, &assignment))
        return assignment.index;
    error_no_memory(error);
    return TASKS_NONE;
}
