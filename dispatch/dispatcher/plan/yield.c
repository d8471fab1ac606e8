#include "dispatcher/plan/yield.h"

#include "dispatcher/plan/move.h"

/* The owner counts as using the node once it has had this many foreign runnable threads for a
 * moment, and until it has been quiet for some seconds. */
static const double BUSY_THREADS = 0.5, BUSY_SECONDS = 1.5, QUIET_SECONDS = 5;

void yield_hear(struct plan *plan, const struct change *change)
{
    struct node *node = change->node;

    if (change->event->kind_case == PB__EVENT__KIND_NODE_JOINED && node->info->yield_seconds > 0 &&
        !node->plan->owner.listed)
        node->plan->owner.listed = state_check(plan->state, array_push(&plan->yielding, node) == 0);
}

static void watch_owner(struct node *node)
{
    struct owner_watch *owner = &node->plan->owner;
    double now = node->state->now;
    bool busy = node->fresh && node->load.foreign_runnable >= BUSY_THREADS;

    if (busy != owner->busy) {
        owner->busy = busy;
        owner->since = now;
    }
    if (busy != node->paused && now - owner->since >= (busy ? BUSY_SECONDS : QUIET_SECONDS)) {
        owner->paused_at = now;
        node_emit(node, &(Pb__Pause){MESSAGE(pause), .paused = busy});
    }
    if (node->paused && busy && now - owner->paused_at >= node->info->yield_seconds)
        for (struct attempt *attempt = node->attempts; attempt; attempt = attempt->next)
            move_away(attempt);
}

void yield_sweep(struct plan *plan)
{
    for (size_t i = plan->yielding.count; i-- > 0;) {
        struct node *node = plan->yielding.items[i];

        if (node_is_connected(node) && node->info->yield_seconds > 0) {
            watch_owner(node);
        } else {
            node->plan->owner.listed = false;
            plan->yielding.items[i] = plan->yielding.items[--plan->yielding.count];
        }
    }
}
