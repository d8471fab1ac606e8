/* The leader's workers: their coming and going, their answers, and how the policy sees them. To the
 * policy each is a node of one slot, with its part of its real node. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "farm/leader.h"
#include "farm/pool/pool.h"

enum { FATAL_DEATHS = 3 };
static const double SHARE_REVIEW_SECONDS = 0.1;

struct site *crew_site(struct leader *leader, const char *name)
{
    struct site *site;

    LL_FOREACH (leader->sites, site)
        if (strcmp(site->name, name) == 0)
            return site;

    size_t size = strlen(name) + 1;
    site = calloc(1, sizeof *site + size);
    if (!site) {
        error_no_memory(last_error());
        return NULL;
    }
    memcpy(site->name, name, size);
    site->done.node = site->name;
    site->done.next = leader->sites ? &leader->sites->done : NULL;
    LL_PREPEND(leader->sites, site);
    return site;
}

int crew_expect(struct leader *leader, int peer)
{
    struct worker_state *workers = reallocarray(leader->workers, peer + 1, sizeof *workers);

    if (workers)
        leader->workers = workers;
    if (!workers || policy_set_node(leader->policy, peer, &(struct policy_node){0}) < 0)
        return error_no_memory(last_error());
    for (; leader->peer_count <= peer; leader->peer_count++) {
        workers[leader->peer_count] =
            (struct worker_state){.state = leader->peer_count ? WORKER_AWAITED : WORKER_GONE};
        leader->awaited += leader->peer_count > 0;
    }
    return 0;
}

void crew_describe(struct leader *leader, int peer)
{
    struct worker_state *worker = &leader->workers[peer];
    struct policy_node state = worker->load;
    bool allowed = state.allowed && worker->state == WORKER_READY && worker->stale_runs == 0 &&
                   !worker->dismissed;
    bool idle = allowed && worker->run_count == 0;

    /* Nothing waits behind a task that may be fatal, or has turned out long. */
    bool closed =
        worker->runs && (worker->runs->prev->tasks->deaths > 0 || worker->runs->is_held_up);
    state.allowed = allowed;
    state.room =
        closed || worker->run_count > leader->depth ? 0 : leader->depth - worker->run_count;
    state.busy_cpus = worker->run_count > 0;
    if (worker->speed.evidence > 0)
        state.speed = speed_value(&worker->speed, leader->turned);
    if (leader->heeds_shares)
        share_apply(&worker->share, &state, leader->turned);
    policy_set_node(leader->policy, peer, &state);

    leader->allowed += allowed - worker->counted_allowed;
    leader->idle += idle - worker->counted_idle;
    if (idle && !worker->counted_idle && leader->farm->pool)
        worker->idle_since = clock_monotonic();
    worker->counted_allowed = allowed;
    worker->counted_idle = idle;
}

static void weigh(struct leader *leader, int peer)
{
    const struct vagus_farm *farm = leader->farm;
    struct worker_state *worker = &leader->workers[peer];
    const struct site *site = worker->site;
    const json_t *given = json_object_get(farm->weights, site->name);
    double weight = given ? json_real_value(given) : farm->default_weight;
    unsigned held =
        farm->pool ? site->workers * farm->pool->slots
                   : site->workers + site->recruits + (site == leader->own_site && !farm->helper);

    worker->load =
        survey_describe_rank(survey_find(&leader->scout.survey, site->name), site->workers, held);
    worker->load.foreign_new = site->foreign_new / site->workers;
    worker->load.allowed = weight != 0;
    worker->load.fixed_weight = weight > 0 ? weight : 0;
    crew_describe(leader, peer);
}

void crew_reweigh(struct leader *leader, const struct site *site)
{
    for (int peer = 1; peer < leader->peer_count; peer++)
        if (leader->workers[peer].state == WORKER_READY &&
            (!site || leader->workers[peer].site == site))
            weigh(leader, peer);
}

void crew_review_shares(struct leader *leader, double now)
{
    leader->next_share_review = now + SHARE_REVIEW_SECONDS;
    leader->heeds_shares = false;
    for (int peer = 1; peer < leader->peer_count; peer++)
        leader->heeds_shares |=
            share_confirms(&leader->workers[peer].share, &leader->workers[peer].load, now);
    for (int peer = 1; peer < leader->peer_count; peer++)
        if (leader->workers[peer].state == WORKER_READY)
            crew_describe(leader, peer);
}

static int send_functions(struct leader *leader, int peer)
{
    struct vagus_farm *farm = leader->farm;

    message_begin(&leader->message);
    for (size_t i = 0; i < farm->functions.count; i++) {
        const char *name = farm->functions.items[i].name;

        message_add(&leader->message,
                    (struct entry){0, (int32_t)i, strlen(name) + 1, (const uint8_t *)name});
    }
    return farm_send(
        farm, peer, &leader->message,
        (struct message_header){.kind = MESSAGE_FUNCTIONS, .entries = farm->functions.count});
}

static int take_ready(struct leader *leader, int peer, const char *node)
{
    struct worker_state *worker = &leader->workers[peer];
    struct site *site = crew_site(leader, node);

    if (!site)
        return -1;
    growth_note_ready(leader, peer);
    worker->site = site;
    worker->idle_since = clock_monotonic();
    worker->state = WORKER_READY;
    site->workers++;
    leader->awaited--;
    leader->ready++;
    crew_reweigh(leader, site);
    return leader->stopping ? farm_tell(leader->farm, peer, MESSAGE_STOP, NULL)
                            : send_functions(leader, peer);
}

static void requeue_last(struct leader *leader, struct run *run)
{
    struct task *last = run->tasks->prev;

    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist keeps its links whole
    DL_DELETE(run->tasks, last);
    ledger_requeue(&leader->ledger, last);
}

/* Those of its tasks that are left go back to the head of the queue, in their order. */
static void end_run(struct leader *leader, struct worker_state *worker, struct run *run)
{
    while (run->tasks)
        requeue_last(leader, run);
    DL_DELETE(worker->runs, run);
    worker->run_count--;
    free(run);
}

static enum vagus_outcome outcome_of(struct entry entry)
{
    if (entry.task == ENTRY_TIMED_OUT)
        return VAGUS_TASK_TIMED_OUT;
    return entry.task == ENTRY_RAN ? VAGUS_TASK_RAN : VAGUS_TASK_UNKNOWN;
}

/* Gives the first tasks of the worker's first run their results. Returns whether all of those ran.
 */
static bool answer_tasks(struct leader *leader, const struct worker_state *worker,
                         const struct message_header *header, struct unpack in,
                         struct parcel *parcel)
{
    struct farm_share *done = &worker->site->done;
    struct run *run = worker->runs;
    bool all_ran = parcel != NULL;

    done->seconds += 1e-9 * (double)header->nanoseconds;
    for (uint32_t i = 0; parcel && run->tasks && i < header->entries; i++) {
        struct entry entry = message_next(&in);
        struct task *task = run->tasks;

        all_ran &= entry.task == ENTRY_RAN && task->stage == TASK_SENT;
        done->tasks += task->stage == TASK_SENT;
        DL_DELETE(run->tasks, task);
        ledger_answer(&leader->ledger, task, outcome_of(entry), answer_of(entry), parcel);
    }
    return all_ran;
}

static struct parcel *take_memory(struct delivery *delivery)
{
    struct parcel *parcel = parcel_create(delivery->memory);

    delivery->memory = NULL;
    return parcel;
}

static int take_results(struct leader *leader, struct delivery *delivery,
                        const struct message_header *header, struct unpack in)
{
    struct worker_state *worker = &leader->workers[delivery->peer];
    struct run *run = worker->runs;
    struct parcel *parcel = take_memory(delivery);

    if (answer_tasks(leader, worker, header, in, parcel) && !(run->is_held_up && run->count > 1)) {
        double seconds = 1e-9 * (double)header->nanoseconds;
        double cpu_seconds = 1e-9 * (double)header->cpu_nanoseconds;
        double to_whole_run = (double)run->count / header->entries;

        policy_end(leader->policy, run->placed, to_whole_run * seconds, to_whole_run * cpu_seconds,
                   &worker->speed);
        share_note_run(&worker->share, seconds, cpu_seconds, clock_monotonic());
        deal_learn(leader, header, delivery->size);
    } else {
        policy_lose(leader->policy, run->placed);
    }
    end_run(leader, worker, run);
    crew_describe(leader, delivery->peer);
    parcel_drop(parcel);
    return parcel ? 0 : error_no_memory(last_error());
}

static int take_handed_back(struct leader *leader, struct delivery *delivery,
                            const struct message_header *header, struct unpack in)
{
    struct worker_state *worker = &leader->workers[delivery->peer];
    struct run *run = worker->runs;
    struct parcel *parcel = take_memory(delivery);

    if (!parcel)
        return error_no_memory(last_error());
    answer_tasks(leader, worker, header, in, parcel);
    parcel_drop(parcel);
    while (run->next)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a run leaves the list before it is freed
        crew_recall(leader, delivery->peer, run->prev);
    while (run->tasks && run->tasks->next)
        requeue_last(leader, run);
    run->is_held_up = true;
    deal_singly(leader);
    crew_describe(leader, delivery->peer);
    return farm_tell(leader->farm, delivery->peer, MESSAGE_TAKEN_BACK, NULL);
}

/* `why` has a text, or is NULL. */
static void give_up(struct leader *leader, struct task *task, enum vagus_outcome outcome,
                    struct parcel *why)
{
    ledger_answer(&leader->ledger, task, outcome,
                  (struct answer){.bytes = why ? why->memory : NULL}, why);
}

/* Only a worker's first run can have begun. */
static void blame(struct leader *leader, struct run *run, struct parcel *why)
{
    struct task *task, *following;

    DL_FOREACH_SAFE (run->tasks, task, following) {
        leader->ledger.repeated += task->stage == TASK_SENT;
        if (++task->deaths == FATAL_DEATHS) {
            DL_DELETE(run->tasks, task);
            give_up(leader, task, VAGUS_TASK_FATAL, why);
        }
    }
}

void crew_recall(struct leader *leader, int peer, struct run *run)
{
    policy_lose(leader->policy, run->placed);
    end_run(leader, &leader->workers[peer], run);
}

static void recall_all(struct leader *leader, int peer)
{
    struct worker_state *worker = &leader->workers[peer];

    while (worker->runs)
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a run leaves the list before it is freed
        crew_recall(leader, peer, worker->runs->prev);
}

void crew_set_aside(struct leader *leader, int peer)
{
    struct worker_state *worker = &leader->workers[peer];

    worker->stale_runs = worker->run_count;
    leader->hung++;
    recall_all(leader, peer);
    crew_describe(leader, peer);

    /* At worst it runs them, to no purpose. */
    farm_tell(leader->farm, peer, MESSAGE_CANCEL, &(struct entry){.task = VAGUS_ALL_TASKS});
}

static void take_stale_results(struct leader *leader, int peer)
{
    leader->hung -= --leader->workers[peer].stale_runs == 0;
    crew_describe(leader, peer);
}

static void take_gone(struct leader *leader, int peer, bool lost, struct parcel *why)
{
    struct worker_state *worker = &leader->workers[peer];
    bool was_ready = worker->state == WORKER_READY;

    if (worker->state == WORKER_GONE)
        return;
    growth_note_gone(leader, peer, lost, clock_monotonic());
    if (worker->runs && lost)
        overtime_note_lost(leader, worker->runs, clock_monotonic());
    if (worker->runs)
        blame(leader, worker->runs, why);
    recall_all(leader, peer);
    leader->hung -= worker->stale_runs > 0;
    worker->stale_runs = 0;
    worker->state = WORKER_GONE;
    crew_describe(leader, peer);
    if (was_ready) {
        leader->ready--;
        leader->dismissed -= worker->dismissed;
        worker->site->workers--;
        crew_reweigh(leader, worker->site);
    } else {
        leader->awaited--;
    }
}

static int take_message(struct leader *leader, struct delivery *delivery)
{
    const struct worker_state *worker = &leader->workers[delivery->peer];
    struct unpack in = unpack_from(delivery->data, delivery->size);
    struct message_header header;
    const char *node;

    if (!message_read(&in, &header))
        header = (struct message_header){.kind = MESSAGE_RESULTS}; /* which fails below */
    switch (header.kind) {
    case MESSAGE_READY:
        if (worker->state != WORKER_AWAITED || header.entries == 0 ||
            !(node = entry_text(message_next(&in))))
            break;
        return take_ready(leader, delivery->peer, node);
    case MESSAGE_BEGUN:
        if (worker->runs)
            overtime_note_begun(leader, worker->runs, clock_monotonic());
        return 0;
    case MESSAGE_RETURNED:
        if (worker->runs)
            worker->runs->clock = CLOCK_STOPPED;
        return 0;
    case MESSAGE_RESULTS:
        if (worker->stale_runs > 0) {
            take_stale_results(leader, delivery->peer);
            return 0;
        }
        if (!worker->runs || header.entries == 0 ||
            header.entries > (worker->runs->is_held_up ? 1 : worker->runs->count))
            break;
        return take_results(leader, delivery, &header, in);
    case MESSAGE_HANDED_BACK:
        if (!worker->runs || worker->runs->is_held_up || header.entries >= worker->runs->count)
            break;
        return take_handed_back(leader, delivery, &header, in);
    case MESSAGE_PRINTED:
        if (header.entries > 0 && leader->farm->pool) {
            struct entry text = message_next(&in);

            pool_output(leader->farm->pool, text.value == VAGUS_STDERR, text.bytes, text.size);
        }
        return 0;
    case MESSAGE_STOPPED:
        take_gone(leader, delivery->peer, false, NULL);
        return 0;
    default:
        return 0;
    }
    take_gone(leader, delivery->peer, false, NULL);
    return error_set(last_error(), EPROTO, "rank %d sent the farm a malformed message",
                     delivery->peer);
}

int crew_take(struct leader *leader, struct delivery *delivery)
{
    if (delivery->kind == DELIVERY_MESSAGE) {
        int status = take_message(leader, delivery);

        free(delivery->memory);
        return status;
    }

    struct parcel *why = delivery->memory ? take_memory(delivery) : NULL;
    if (delivery->kind != DELIVERY_NO_WORKER)
        take_gone(leader, delivery->peer, delivery->kind == DELIVERY_LOST, why);
    while (delivery->kind == DELIVERY_NO_WORKER && leader->ledger.queue)
        give_up(leader, ledger_send(&leader->ledger, 0), VAGUS_TASK_NO_WORKER, why);
    parcel_drop(why);
    return 0;
}

void crew_dismiss_one(struct leader *leader, int peer)
{
    leader->workers[peer].dismissed = true;
    leader->dismissed++;
    crew_describe(leader, peer);
    farm_tell(leader->farm, peer, MESSAGE_STOP, NULL);
}

void crew_dismiss(struct leader *leader)
{
    leader->stopping = true;
    for (int peer = 1; peer < leader->peer_count; peer++)
        if (leader->workers[peer].state == WORKER_READY && !leader->workers[peer].dismissed)
            crew_dismiss_one(leader, peer);
}

void crew_release(struct leader *leader)
{
    struct site *site, *following;

    for (int peer = 0; peer < leader->peer_count; peer++)
        recall_all(leader, peer);
    free(leader->workers);
    LL_FOREACH_SAFE (leader->sites, site, following)
        free(site);
}
