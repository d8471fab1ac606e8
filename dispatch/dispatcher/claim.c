#include "dispatcher/claim.h"

#include "dispatcher/fit.h"
#include "dispatcher/gang.h"

void claim_node(struct job *job, struct node *node, unsigned tasks)
{
    if (node->claimant)
        return;
    job->claiming = true;
    node->claimant = job;
    node->claimed_tasks = tasks;
    node_changed(node);
}

void claim_drop(struct job *job)
{
    if (!job->claiming)
        return;
    job->claiming = false;
    NODES_EACH (node, job->dispatcher) {
        if (node->claimant == job) {
            node->claimant = NULL;
            node_changed(node);
        }
    }
}

static bool claim_holds(const struct job *job, unsigned tasks)
{
    unsigned claimed = 0;

    NODES_EACH (node, job->dispatcher)
        if (node->claimant == job &&
            fit_count(job, node, FIT_ONCE_CLEAR, NULL) >= node->claimed_tasks)
            claimed += node->claimed_tasks;
    return claimed >= tasks;
}

static unsigned claimable(const struct job *job, const struct node *node,
                          const struct node *network)
{
    if (node->claimant || (network && !gang_same_network(node, network)))
        return 0;
    return fit_count(job, node, FIT_ONCE_CLEAR, NULL);
}

/* The node with the most free slots is likely to be clear first. */
static struct node *best_to_claim(const struct job *job, const struct node *network)
{
    struct node *best = NULL;

    NODES_EACH (node, job->dispatcher)
        if ((!best || node->counted_free_slots > best->counted_free_slots) &&
            claimable(job, node, network) > 0)
            best = node;
    return best;
}

void claim_room(struct job *job, unsigned tasks, const struct node *network)
{
    uint64_t available = 0;

    if (job->claiming && claim_holds(job, tasks))
        return;
    claim_drop(job);
    NODES_EACH (node, job->dispatcher)
        available += claimable(job, node, network);
    if (available < tasks)
        return;
    while (tasks > 0) {
        struct node *node = best_to_claim(job, network);
        unsigned count = claimable(job, node, network);

        claim_node(job, node, count < tasks ? count : tasks);
        tasks -= node->claimed_tasks;
    }
}
