/* The leader's public calls, and the loop that they turn. */
#include "farm/leader.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "farm/pool/pool.h"

/* A turn takes system calls, so calls that need not wait make one only this often. */
static const double TURN_SECONDS = 100e-6;
static const double LONGEST_WAIT = 0.5;

static struct farm_counts counts_of(const struct leader *leader)
{
    const struct ledger *ledger = &leader->ledger;
    uint64_t tasks = ledger->submitted - ledger->cancelled;

    return (struct farm_counts){
        .policy = policy_kind_name(leader->farm->policy),
        .tasks = tasks,
        .running = tasks - ledger->queued - ledger->succeeded - ledger->failed,
        .succeeded = ledger->succeeded,
        .failed = ledger->failed,
        .repeated = ledger->repeated,
        .shares = leader->sites ? &leader->sites->done : NULL,
    };
}

/* Waits up to `timeout` for one delivery, and takes all that have come. */
static int take_deliveries(struct leader *leader, double timeout)
{
    struct carrier *carrier = leader->farm->carrier;
    struct delivery delivery;
    int status;

    while ((status = carrier->receive(carrier, timeout, &delivery)) > 0) {
        if (crew_take(leader, &delivery) < 0)
            return -1;
        timeout = 0;
    }
    leader->listened = clock_monotonic();
    if (status == 0)
        overtime_review(leader, leader->listened);
    return status;
}

static void take_survey(struct leader *leader, double now)
{
    growth_note_survey(leader, now);
    if (leader->farm->pool)
        pool_note_nodes(leader->farm->pool, &leader->scout.survey);
    crew_reweigh(leader, NULL);
}

/* A pool may lie unused for days. */
static double next_visit(const struct leader *leader)
{
    bool is_resting = leader->farm->pool && leader->ledger.open + leader->ready == 0;

    return is_resting ? INFINITY : leader->scout.next_visit;
}

/* When to turn even if no message comes. */
static double next_turn(const struct leader *leader)
{
    return fmin(fmin(fmin(leader->ask_again, next_visit(leader)), leader->next_overtime_review),
                fmin(leader->next_growth, leader->next_idle_review));
}

void leader_rearm(struct leader *leader)
{
    if (leader->farm->pool)
        pool_rearm(leader->farm->pool, leader->ledger.results ? 0 : next_turn(leader));
}

static int turn(struct leader *leader, double timeout)
{
    if (take_deliveries(leader, timeout) < 0)
        return -1;

    double now = leader->turned = leader->listened;
    if (now >= next_visit(leader)) {
        struct farm_counts counts = counts_of(leader);

        if (scout_visit(&leader->scout, &counts, now))
            take_survey(leader, now);
    }
    if (leader->farm->policy == POLICY_WRR && now >= leader->next_share_review)
        crew_review_shares(leader, now);
    if (deal_tasks(leader, now) < 0)
        return -1;
    return leader->farm->pool ? scaling_review(leader, now) : growth_recruit(leader, now);
}

static int turn_if_due(struct leader *leader)
{
    return quick_clock_now(&leader->clock) - leader->turned < TURN_SECONDS ? 0 : turn(leader, 0);
}

struct leader *leader_create(struct vagus_farm *farm)
{
    struct leader *leader = malloc(sizeof *leader);

    if (!leader) {
        error_no_memory(last_error());
        return NULL;
    }
    *leader = (struct leader){.farm = farm,
                              .batch = 1,
                              .depth = 1,
                              .ask_again = INFINITY,
                              .backlog_since = INFINITY,
                              .next_growth = INFINITY,
                              .next_idle_review = INFINITY};
    scout_open(&leader->scout, farm->pool ? farm->pool->socket : NULL);
    leader->policy = policy_create(&(struct policy_settings){.kind = farm->policy});
    leader->own_site = crew_site(leader, farm->node);
    if (leader->policy && leader->own_site &&
        crew_expect(leader, farm->helper > 0 ? farm->helper : farm->carrier->size - 1) == 0)
        return leader;
    leader_destroy(leader);
    error_no_memory(last_error());
    return NULL;
}

int leader_gather(struct leader *leader)
{
    struct farm_counts counts = counts_of(leader);

    while (leader->awaited > 0)
        if (take_deliveries(leader, LONGEST_WAIT) < 0)
            return -1;
    if (scout_await(&leader->scout, &counts))
        take_survey(leader, clock_monotonic());
    return 0;
}

static int64_t cancel_all(struct leader *leader)
{
    struct ledger *ledger = &leader->ledger;
    int64_t count = (int64_t)ledger->open;

    for (int64_t number = ledger->first_number; ledger->open > 0; number++) {
        struct task *task = ledger_find(ledger, number);

        if (task)
            ledger_cancel(ledger, task);
    }
    return count;
}

void leader_destroy(struct leader *leader)
{
    if (!leader)
        return;
    cancel_all(leader);
    if (leader->farm->pool)
        pool_rest(leader->farm->pool);
    crew_dismiss(leader);

    /* A hung rank that ends itself is worth waiting for, since only then is its loss excused. */
    struct carrier *carrier = leader->farm->carrier;
    while (leader->awaited + leader->ready > (carrier->survives_loss ? 0 : leader->hung) &&
           take_deliveries(leader, LONGEST_WAIT) == 0)
        ;
    carrier->abandoned = (int)leader->hung;

    struct farm_counts counts = counts_of(leader);
    scout_close(&leader->scout, &counts);
    crew_release(leader);
    ledger_release(&leader->ledger);
    policy_destroy(leader->policy);
    pack_release(&leader->message);
    pack_release(&leader->were_up);
    free(leader);
}

int leader_check(const struct vagus_farm *farm)
{
    if (farm->leader && !farm->leader->in_task)
        return 0;
    return error_set(last_error(), EPERM,
                     "only a farm's leader may do this, after vagus_farm_start and outside a task");
}

int64_t leader_submit(struct vagus_farm *farm, const char *function, const void *input, size_t size,
                      int parts)
{
    const struct function *found = farm_function(farm, function);
    struct leader *leader = farm->leader;

    if (leader_check(farm) < 0)
        return -1;
    if (!found)
        return error_set(last_error(), ENOENT, "the farm has no function \"%s\"",
                         function ? function : "");
    if (size > FARM_MOST_PAYLOAD)
        return error_set(last_error(), EMSGSIZE, "a task's input is at most %d bytes",
                         FARM_MOST_PAYLOAD);
    if (!input && size > 0)
        return error_set(last_error(), EINVAL, "the input of %zu bytes is NULL", size);

    struct task *task = ledger_add(&leader->ledger, found - farm->functions.items, input,
                                   parts > 0 ? parts * sizeof(struct iovec) : size);
    if (!task)
        return error_no_memory(last_error());
    task->input_size = size;
    task->parts = parts;
    task->time_limit = farm->time_limit;

    /* The task is accepted. Whatever fails in a turn fails again in vagus_farm_next. */
    int64_t number = task->number;
    if (leader->idle > 0 && leader->ledger.queued == 1)
        deal_tasks(leader, clock_monotonic());
    else
        turn_if_due(leader);
    if (farm->pool) {
        scaling_review(leader, clock_monotonic());
        leader_rearm(leader);
    }
    return number;
}

int64_t vagus_farm_submit(struct vagus_farm *farm, const char *function, const void *input,
                          size_t size)
{
    return leader_submit(farm, function, input, size, 0);
}

static int run_here(struct leader *leader)
{
    struct task *task = ledger_send(&leader->ledger, 0);
    struct pack out = {0};

    leader->in_task = true;
    worker_run_here(&leader->farm->functions.items[task->function],
                    (struct entry){task->number, 0, task->input_size, task->input}, &out);
    leader->in_task = false;

    struct parcel *parcel = parcel_create(out.data);
    if (parcel && !out.failed) {
        struct unpack in = unpack_from(out.data, out.size);

        ledger_answer(&leader->ledger, task, VAGUS_TASK_RAN, answer_of(message_next(&in)), parcel);
    } else {
        ledger_requeue(&leader->ledger, task);
    }
    parcel_drop(parcel);
    return leader->ledger.results ? 0 : error_no_memory(last_error());
}

/* Nothing could stop a task that hangs in the leader, so one with a time limit needs a worker. */
static int check_worker_to_come(const struct leader *leader)
{
    if (growth_is_pending(leader) || (leader->hung > 0 && leader->farm->carrier->survives_loss))
        return 0;
    return error_set(
        last_error(), EDEADLK,
        "task %" PRId64 " has a time limit, so it needs a rank besides the leader, and %s",
        leader->ledger.queue->number,
        leader->hung > 0 ? "those that are left hang in earlier tasks" : "the farm has none");
}

static int await_result(struct leader *leader, double timeout)
{
    struct ledger *ledger = &leader->ledger;
    double deadline = deadline_after(timeout);

    for (double wait = 0; turn(leader, wait) == 0;) {
        if (ledger->results)
            return 0;
        if (leader->allowed + leader->awaited == 0 && ledger->queue && !leader->farm->pool) {
            if (ledger->queue->time_limit == 0)
                return run_here(leader);
            if (check_worker_to_come(leader) < 0)
                return -1;
        }
        if (leader->turned >= deadline)
            return error_set(last_error(), ETIMEDOUT, "no result came within %g s", timeout);
        wait = fmin(fmax(fmin(next_turn(leader), deadline) - leader->turned, 0), LONGEST_WAIT);
    }
    return -1;
}

static int take_result(struct leader *leader, double timeout)
{
    if (leader->ledger.open == 0)
        return leader->farm->pool ? turn(leader, 0) : 0;
    if ((leader->ledger.results ? turn_if_due(leader) : await_result(leader, timeout)) < 0)
        return -1;

    const struct task *task = ledger_take(&leader->ledger);
    const struct site *site = task->peer ? leader->workers[task->peer].site : leader->own_site;
    const uint8_t *output = task_output(task);
    bool is_given_up = task->outcome == VAGUS_TASK_FATAL || task->outcome == VAGUS_TASK_NO_WORKER;
    leader->result = (struct vagus_result){
        .task = task->number,
        .outcome = task->outcome,
        .status = task->status,
        .input = task->parts > 0 ? NULL : task->input,
        .input_size = task->input_size,
        .output = is_given_up ? NULL : output,
        .output_size = task->output_size,
        .node = site->name,
        .rank = task->peer,
        .attempts = task->deaths + !is_given_up,
        .why = is_given_up && output ? (const char *)output : "",
    };
    return 1;
}

int vagus_farm_next(struct vagus_farm *farm, double timeout, const struct vagus_result **result)
{
    *result = NULL;
    if (leader_check(farm) < 0)
        return -1;

    int status = take_result(farm->leader, timeout), cause = errno;
    if (status > 0)
        *result = &farm->leader->result;
    leader_rearm(farm->leader);
    errno = cause;
    return status;
}

int64_t vagus_farm_cancel(struct vagus_farm *farm, int64_t task)
{
    struct leader *leader = farm->leader;
    struct entry entry = {.task = task};

    if (leader_check(farm) < 0)
        return -1;
    if (task == VAGUS_ALL_TASKS) {
        for (int peer = 1; peer < leader->peer_count; peer++)
            if (leader->workers[peer].runs && farm_tell(farm, peer, MESSAGE_CANCEL, &entry) < 0)
                return -1;
        return cancel_all(leader);
    }
    if (task < 0 || (uint64_t)task >= leader->ledger.submitted)
        return error_set(last_error(), EINVAL, "the farm has had no task %" PRId64, task);

    struct task *found = ledger_find(&leader->ledger, task);
    if (!found)
        return 0;
    if (found->stage == TASK_SENT && farm_tell(farm, found->peer, MESSAGE_CANCEL, &entry) < 0)
        return -1;
    ledger_cancel(&leader->ledger, found);
    return 1;
}

int vagus_farm_workers(const struct vagus_farm *farm)
{
    return leader_check(farm) < 0 ? -1 : (int)farm->leader->allowed;
}
