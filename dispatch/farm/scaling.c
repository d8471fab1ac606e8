/* A pool's size. Workers that are asked for may wait in the dispatcher's queue, so it asks for a
 * few at a time, and for more as those come. */
#include <math.h>

#include "farm/leader.h"
#include "farm/pool/pool.h"

/* A backlog that is gone sooner would not outlast a worker's start. */
static const double BACKLOG_SECONDS = 0.02;
enum { FIRST_STEP = 16 };

static int grow(struct leader *leader, double now)
{
    struct pool *pool = leader->farm->pool;
    double serving = leader->ready - leader->dismissed;
    double wanted =
        fmin(fmin((double)leader->ledger.queued - leader->idle, pool->most_workers - serving),
             fmax(FIRST_STEP, serving / 2));

    leader->next_growth = INFINITY;
    if (leader->ledger.queued == 0)
        leader->backlog_since = INFINITY;
    else
        leader->backlog_since = fmin(leader->backlog_since, now);
    if (leader->awaited >= wanted || (pool->is_full && serving > 0))
        return 0;
    if (serving > 0 && now < leader->backlog_since + BACKLOG_SECONDS) {
        leader->next_growth = leader->backlog_since + BACKLOG_SECONDS;
        return 0;
    }
    while (leader->awaited < wanted) {
        int peer = pool_start_worker(pool);

        if (peer < 0 || crew_expect(leader, peer) < 0)
            return -1;
    }
    return 0;
}

static void shrink(struct leader *leader, double now)
{
    struct pool *pool = leader->farm->pool;
    unsigned staying = 0;

    leader->next_idle_review = now + pool->idle_seconds;
    for (int peer = 1; peer < leader->peer_count; peer++) {
        const struct worker_state *worker = &leader->workers[peer];
        double due = worker->runs || leader->ledger.queued > 0
                         ? INFINITY
                         : worker->idle_since + pool->idle_seconds;

        if (worker->state != WORKER_READY || worker->dismissed)
            continue;
        if (now >= due) {
            crew_dismiss_one(leader, peer);
        } else {
            staying++;
            leader->next_idle_review = fmin(leader->next_idle_review, due);
        }
    }
    if (staying == 0 && leader->ledger.queued == 0) {
        pool_rest(pool);
        leader->next_idle_review = INFINITY;
    }
}

int scaling_review(struct leader *leader, double now)
{
    /* Workers that are awaited for tasks that were withdrawn leave the queue at once. */
    bool awaits_in_vain = leader->awaited > 0 && leader->ready == 0 && leader->ledger.queued == 0;

    if (leader->ledger.open > 0 || leader->ready > leader->dismissed)
        leader->next_idle_review =
            fmin(leader->next_idle_review, now + leader->farm->pool->idle_seconds);
    if (now >= leader->next_idle_review || awaits_in_vain)
        shrink(leader, now);
    return grow(leader, now);
}
