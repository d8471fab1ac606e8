/* Batches. A message costs far more than a short task, so tasks travel in runs of a few
 * milliseconds, and a worker holds enough of those to stay busy for a round trip. */
#include <math.h>
#include <stdlib.h>
#include <utlist.h>

#include "engine/engine.h"
#include "farm/leader.h"

static const double RUN_SECONDS = 0.003;
static const size_t RUN_BYTES = BATCH_MOST_BYTES / 4;
static const double AHEAD_SECONDS = 0.016;
static const double BLIND_SECONDS = 5;

/* One short run may be luck, so batches grow by steps. They shrink at once. */
static const double MOST_GROWTH = 4;

/* No worker holds more than this part of its even share of what waits, so all end together. */
static const double SHARE_HELD = 0.25;

void deal_learn(struct leader *leader, const struct message_header *header, size_t size)
{
    double seconds = 1e-9 * (double)header->nanoseconds;
    double fitting =
        header->entries / fmax(seconds / RUN_SECONDS, (double)size / (double)RUN_BYTES);

    leader->spares_until = INFINITY;
    leader->task_seconds = seconds / header->entries;
    leader->batch = fmax(fmin(fitting, MOST_GROWTH * leader->batch), 1);
}

void deal_singly(struct leader *leader)
{
    leader->task_seconds = fmax(leader->task_seconds, BATCH_MOST_SECONDS);
    leader->batch = 1;
}

/* How many of the waiting tasks one worker may hold. Where a round trip takes longer than all of
 * them, splitting them further would only add messages. */
static double allowance(const struct leader *leader)
{
    double queued = (double)leader->ledger.queued;
    bool trifling = leader->task_seconds > 0 && queued * leader->task_seconds < RUN_SECONDS;

    return ceil(queued / leader->allowed * (trifling ? 1 : SHARE_HELD));
}

static void choose_depth(struct leader *leader)
{
    double runs = 0;

    if (leader->task_seconds > 0 && leader->ledger.queued > 0)
        runs = fmin(AHEAD_SECONDS / (leader->batch * leader->task_seconds),
                    (allowance(leader) - 1) / leader->batch);

    unsigned depth = 1 + (unsigned)fmin(runs, MOST_DEPTH - 1);
    if (depth == leader->depth)
        return;
    leader->depth = depth;
    for (int peer = 1; peer < leader->peer_count; peer++)
        crew_describe(leader, peer);
}

/* So that the leader knows which task it was, when a worker dies again or hangs; and so that parts
 * end their message. */
static bool travels_alone(const struct task *task)
{
    return task->deaths > 0 || task->time_limit > 0 || task->parts > 0;
}

static void fill_run(struct leader *leader, struct run *run, const struct policy_pick *pick)
{
    struct ledger *ledger = &leader->ledger;
    struct task *task;

    message_begin(&leader->message);
    do {
        task = ledger_send(ledger, (int)pick->node);
        DL_APPEND(run->tasks, task);

        struct entry entry = {task->number, task->function, task->input_size, task->input};
        if (task->parts > 0)
            message_close_with_parts(&leader->message, message_open_entry(&leader->message), entry);
        else
            message_add(&leader->message, entry);
    } while (++run->count < pick->tasks && !travels_alone(task) && !travels_alone(ledger->queue) &&
             leader->message.size + ledger->queue->input_size < RUN_BYTES);
}

static int send_run(struct leader *leader, struct policy_pick *pick, double now)
{
    int peer = (int)pick->node;
    struct worker_state *worker = &leader->workers[peer];
    struct run *run = calloc(1, sizeof *run);

    if (!run)
        return error_no_memory(last_error());
    fill_run(leader, run, pick);
    pick->tasks = run->count;
    run->placed = policy_start(leader->policy, pick, run, now);
    DL_APPEND(worker->runs, run);
    worker->run_count++;

    struct message_header header = {.kind = MESSAGE_TASKS,
                                    .entries = run->count,
                                    .nanoseconds = (uint64_t)ceil(1e9 * run->tasks->time_limit)};
    const struct task *first = run->tasks;
    int status = first->parts > 0
                     ? farm_send_parts(leader->farm, peer, &leader->message, header,
                                       (const struct iovec *)first->input, first->parts)
                     : farm_send(leader->farm, peer, &leader->message, header);
    if (status < 0)
        crew_recall(leader, peer, run);
    crew_describe(leader, peer);
    return status;
}

/* Returns until when a slow worker may be left idle. A pool's calls may be waiting for each other,
 * as under any executor, and before one has ended the policy has no way to tell. */
static double end_of_sparing(struct leader *leader, double now)
{
    if (leader->spares_until == 0)
        leader->spares_until = leader->farm->pool ? now + BLIND_SECONDS : INFINITY;
    return leader->spares_until;
}

int deal_tasks(struct leader *leader, double now)
{
    struct policy_pick pick = {.ask_again = INFINITY};

    if (leader->allowed > 0 && leader->ledger.queued > 0)
        choose_depth(leader);
    while (leader->allowed > 0 && leader->ledger.queued > 0) {
        double due = end_of_sparing(leader, now);
        struct policy_demand demand = {.now = now,
                                       .more_to_come = now >= due,
                                       .left = leader->ledger.queued,
                                       .batch = (size_t)fmin(leader->batch, allowance(leader))};

        if (!policy_pick(leader->policy, &demand, &pick)) {
            pick.ask_again = fmin(pick.ask_again, now < due ? due : INFINITY);
            break;
        }
        if (send_run(leader, &pick, now) < 0)
            return -1;
    }
    leader->ask_again = pick.ask_again;
    return 0;
}
