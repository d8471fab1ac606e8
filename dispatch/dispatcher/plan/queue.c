#include "dispatcher/plan/queue.h"

#include <math.h>
#include <string.h>
#include <utlist.h>

#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/order.h"

/* Limits on waking parked queues, each divided among the users. The first counts queues, and the
 * second queues times nodes. */
enum { QUEUES_PER_NEWS = 64, WORK_PER_SWEEP = 16384 };

struct job *queue_first(const struct queue *queue)
{
    return ((const struct job_plan *)queue->jobs.items[0])->job;
}

static bool job_precedes(const void *a, const void *b)
{
    return order_job_precedes(((const struct job_plan *)a)->job, ((const struct job_plan *)b)->job);
}

static bool queue_precedes(const void *a, const void *b)
{
    return order_job_precedes(queue_first(a), queue_first(b));
}

static bool has_queues(const struct user_plan *user)
{
    for (int status = 0; status < QUEUE_STATUSES; status++)
        if (user->queues[status].count > 0)
            return true;
    return false;
}

/* ---- Jobs in queues ---- */

bool queue_only_lacks_a_place(const struct job *job)
{
    if ((job->phase != PHASE_QUEUED && job->phase != PHASE_RUNNING) ||
        tasks_ready(&job->tasks) == 0 || job_is_held_back(job) || job_is_recovering(job))
        return false;
    if (!job_is_movable(job))
        return job->terms.kind == JOB_GANG && job->input != INPUT_OPEN &&
               (job->phase == PHASE_QUEUED || (job->moving && !job->attempts));
    return job->terms.most_running == 0 || job->tasks.running < job->terms.most_running;
}

/* Jobs of one name stay together however their estimate changes. */
static uint64_t likeness_of(const struct job *job)
{
    struct expectation expected = expect_next(job);
    bool resized = job->needs->packs && expected.cores > 0 && demand_slots(expected.cores, 1) != 1;

    if (expected.memory == 0 && !resized)
        return 0;
    if (expected.evidence != EVIDENCE_PRECEDENT)
        return hash_bytes(job->name, strlen(job->name)) | 1ULL << 63;
    return (uint64_t)(4 * log2((double)expected.memory + 2)) << 16 |
           (resized ? (uint64_t)(2 * log2(expected.cores / LEAST_SHARE + 2)) : 0);
}

static struct queue_key key_of(const struct job *job)
{
    bool gang = job->terms.kind == JOB_GANG;

    return (struct queue_key){.needs = job->needs,
                              .memory = job->terms.memory,
                              .timeout = job->terms.timeout,
                              .likeness = job->tallies.by_node ? 0 : likeness_of(job),
                              .only_job = job->tallies.by_node ? job->id : 0,
                              .ranks = gang ? job->tasks.count : 0,
                              .flags =
                                  gang ? job->terms.flags & (JOB_ONE_NETWORK | JOB_MAY_SPAN) : 0};
}

static void queue_free(struct plan *plan, struct queue *queue)
{
    HASH_DEL(plan->queues, queue);
    array_release(&queue->jobs);
    free(queue);
}

void queue_leave(struct plan *plan, struct job *job)
{
    struct queue *queue = job->plan->queue;

    if (!queue)
        return;
    struct user_plan *user = queue->user;
    job->plan->queue = NULL;
    if (queue->jobs.count > 1) {
        heap_remove(&queue->jobs, job->plan, job_precedes);
        heap_fix(&user->queues[queue->status], queue, queue_precedes);
        return;
    }
    heap_remove(&user->queues[queue->status], queue, queue_precedes);
    plan->queue_counts[queue->status]--;
    if (queue->status != QUEUE_AWAKE)
        DL_DELETE(user->parked, queue);
    for (int i = 0; i < LATELY_SERVED; i++)
        user->served[i] = user->served[i] == queue ? NULL : user->served[i];
    queue_free(plan, queue);
    if (!has_queues(user)) {
        DL_DELETE(plan->users, user);
        plan->user_count--;
    }
}

static struct queue *start_queue(struct plan *plan, struct job *job, const struct queue_key *key)
{
    struct user_plan *user = job->user->plan;
    struct queue *queue = malloc(sizeof *queue);
    bool had_queues = has_queues(user);

    if (!queue)
        return NULL;
    *queue = (struct queue){.user = user, .key = *key, .explained_at = NAN};
    HASH_ADD(hh, plan->queues, key, sizeof *key, queue);
    if (HASH_ADD_FAILED(queue)) {
        free(queue);
        return NULL;
    }
    if (heap_add(&queue->jobs, job->plan, job_precedes) < 0 ||
        heap_add(&user->queues[QUEUE_AWAKE], queue, queue_precedes) < 0) {
        queue_free(plan, queue);
        return NULL;
    }
    plan->queue_counts[QUEUE_AWAKE]++;
    if (!had_queues) {
        DL_APPEND(plan->users, user);
        plan->user_count++;
    }
    return queue;
}

static struct queue *join(struct plan *plan, struct job *job, const struct queue_key *key)
{
    struct queue *queue;

    HASH_FIND(hh, plan->queues, key, sizeof *key, queue);
    if (!queue)
        return start_queue(plan, job, key);
    return heap_add(&queue->jobs, job->plan, job_precedes) == 0 ? queue : NULL;
}

static bool same_key(const struct queue_key *a, const struct queue_key *b)
{
    /* The rest changes only when the job is modified, and it then leaves its queue. */
    return a->only_job == b->only_job && a->ranks == b->ranks && a->likeness == b->likeness;
}

bool queue_is_outgrown(const struct job *job)
{
    struct queue_key key = key_of(job);

    return !same_key(&key, &job->plan->queue->key);
}

void queue_update(struct plan *plan, struct job *job)
{
    struct queue_key key = key_of(job);
    bool waits = !(job->terms.flags & JOB_STEP) && queue_only_lacks_a_place(job);

    if (job->plan->queue && (!waits || !same_key(&key, &job->plan->queue->key)))
        queue_leave(plan, job);
    if (!waits || (!job->plan->queue &&
                   !state_check(plan->state, (job->plan->queue = join(plan, job, &key)) != NULL)))
        return;

    struct queue *queue = job->plan->queue;
    heap_fix(&queue->jobs, job->plan, job_precedes);
    if (queue_first(queue) == job) {
        heap_fix(&queue->user->queues[queue->status], queue, queue_precedes);
        queue_set_status(plan, queue, QUEUE_AWAKE);
    }
}

/* ---- Parking and waking ---- */

void queue_set_status(struct plan *plan, struct queue *queue, enum queue_status status)
{
    item_heap *from = &queue->user->queues[queue->status], *to = &queue->user->queues[status];

    if (from == to || !state_check(plan->state, array_reserve(to, to->count + 1) == 0))
        return;
    heap_remove(from, queue, queue_precedes);
    heap_add(to, queue, queue_precedes);
    plan->queue_counts[queue->status]--;
    plan->queue_counts[status]++;
    if (queue->status != QUEUE_AWAKE)
        DL_DELETE(queue->user->parked, queue);
    if (status != QUEUE_AWAKE)
        DL_APPEND(queue->user->parked, queue);
    queue->status = status;
}

void queue_note_served(struct queue *queue)
{
    struct queue **served = queue->user->served;
    int place = 0;

    while (place < LATELY_SERVED - 1 && served[place] && served[place] != queue)
        place++;
    memmove(served + 1, served, place * sizeof(struct queue *));
    served[0] = queue;
}

void queue_note_news(struct plan *plan, struct node *node, unsigned news)
{
    if (node->plan->news == NODE_QUIET &&
        !state_check(plan->state, array_push(&plan->news, node) == 0))
        return;
    if (news > node->plan->news)
        node->plan->news = news;
}

static size_t each_users_part(const struct plan *plan, size_t whole)
{
    return whole / plan->user_count + 1;
}

static bool may_start_on(const struct queue *queue, const struct node *node)
{
    return node->state->nodes.free_slots >= (double)queue->key.ranks * queue->key.needs->slots &&
           (queue->key.needs->packs || node->free_slots >= queue->key.needs->slots) &&
           fit_count(queue_first(queue), node, FIT_NOW, NULL) > 0;
}

/* If `node` is given, wakes only the queues that fit there. */
static void wake_foremost(struct plan *plan, enum queue_status status, const struct node *node)
{
    if (plan->queue_counts[status] == 0)
        return;

    size_t most = each_users_part(plan, QUEUES_PER_NEWS);
    for (struct user_plan *user = plan->users; user; user = user->next) {
        const item_heap *parked = &user->queues[status];
        struct queue *woken[QUEUES_PER_NEWS + 1];
        size_t count = 0;

        for (size_t i = 0; i < parked->count && i < most; i++)
            if (!node || may_start_on(parked->items[i], node))
                woken[count++] = parked->items[i];
        while (count > 0)
            queue_set_status(plan, woken[--count], QUEUE_AWAKE);
        for (int i = 0; i < LATELY_SERVED && parked->count > 0; i++) {
            struct queue *queue = user->served[i];

            if (queue && queue->status == status && (!node || may_start_on(queue, node)))
                queue_set_status(plan, queue, QUEUE_AWAKE);
        }
    }
}

void queues_wake_hesitant(struct plan *plan)
{
    wake_foremost(plan, QUEUE_HESITANT, NULL);
}

void queues_wake_by_news(struct plan *plan)
{
    if (plan->news.count > 0)
        queues_wake_hesitant(plan);
    ARRAY_EACH (each, &plan->news) {
        struct node *node = *each;

        claim_note_news(plan, node);
        if (node->free_slots > 0)
            wake_foremost(plan, QUEUE_FULL, node);
        if (node->free_slots > 0 && node->plan->news == NODE_ADMITS_MORE)
            wake_foremost(plan, QUEUE_UNUSABLE, node);
        node->plan->news = NODE_QUIET;
    }
    plan->news.count = 0;
}

static void sweep(struct plan *plan, struct user_plan *user, size_t most)
{
    size_t parked = 0;

    for (int status = QUEUE_FULL; status < QUEUE_STATUSES; status++)
        parked += user->queues[status].count;
    for (size_t left = most < parked ? most : parked; left > 0 && user->parked; left--) {
        struct queue *queue = user->parked;

        DL_DELETE(user->parked, queue);
        DL_APPEND(user->parked, queue);
        if (queue->status != QUEUE_UNUSABLE || claim_could_be_met(queue_first(queue)))
            queue_set_status(plan, queue, QUEUE_AWAKE);
    }
}

void queues_sweep(struct plan *plan)
{
    size_t queues = WORK_PER_SWEEP / (plan->state->nodes.by_index.count + QUEUES_PER_NEWS);

    for (struct user_plan *user = plan->users; user; user = user->next)
        sweep(plan, user, each_users_part(plan, queues));
}
