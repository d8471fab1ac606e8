#include "dispatcher/groups.h"

#include <errno.h>
#include <stdlib.h>

#include "control/ranks/coordinator.h"
#include "control/ranks/protocol.h"
#include "dispatcher/events.h"
#include "dispatcher/fit.h"
#include "dispatcher/lifecycle.h"
#include "dispatcher/settle.h"

struct groups {
    struct coordinator *coordinator; /* NULL until a rank joins, and after the job's end */
    bool is_farm;
    enum policy_kind policy;
    uint64_t tasks, running, succeeded, failed, repeated;
};

static void send_frame(void *session, uint16_t type, const void *body, size_t size)
{
    link_send(((struct session *)session)->link, type, body, size);
}

static size_t backlog(void *session)
{
    return link_backlog(((struct session *)session)->link);
}

static struct node *best_node(const struct job *job, struct error *error)
{
    struct node *best = NULL;
    double best_rate = -1;

    NODES_EACH (node, job->dispatcher) {
        struct policy_node state = fit_describe(job, node);
        double rate = weight_next_rate(&state, job->needs.slots);

        if (rate > best_rate && fit_count(job, node, FIT_NOW, NULL) > 0) {
            best = node;
            best_rate = rate;
        }
    }
    if (!best)
        error_set(error, EAGAIN, "no node has room for another rank now");
    return best;
}

/* Each rank with a slot may have one beside it without, to use the core that it leaves idle. */
static bool has_slot_to_lend(const struct job *job, const struct node *node)
{
    int spare = 0;

    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        if (attempt->node == node && attempt->holding)
            spare += attempt->slots > 0 ? 1 : -1;
    return node->link && spare > 0;
}

static struct node *choose_node(const struct job *job, const struct rank_order *order,
                                struct error *error)
{
    struct node *node = nodes_find(job->dispatcher, order->node);
    struct error why;

    if (!order->node[0] && order->takes_slot)
        return best_node(job, error);
    if (!node)
        error_set(error, ENOENT, "there is no node %s; `vagus nodes` lists them", order->node);
    else if (!order->takes_slot && !has_slot_to_lend(job, node))
        error_set(error, EAGAIN, "the job has no slot to share on %s", node->name);
    else if (order->takes_slot && fit_count(job, node, FIT_NOW, &why) == 0)
        error_set(error, EAGAIN, "%s cannot take another rank: %s", node->name, why.text);
    else
        return node;
    return NULL;
}

static int start_rank(void *context, const struct rank_order *order, uint32_t *task,
                      struct error *error)
{
    struct job *job = context;

    if (job->stopped)
        return error_set(error, ECANCELED, "the job is being stopped");

    struct node *node = choose_node(job, order, error);
    if (!node)
        return -1;
    *task = job->tasks.count;
    if (tasks_add(&job->tasks, *task, (struct string_list){0}) < 0)
        return error_no_memory(error);
    event_tasks_added(job, *task);

    struct policy_node state = node_for_policy(node);
    struct attempt_order start = {
        .index = *task,
        .reason = {(float)weight_live(&state), POLICY_FASTEST_FREE, !state.fresh},
        .without_slot = !order->takes_slot,
        .command = order->command};
    if (attempt_start(job, node, &start))
        return 0;
    lifecycle_stop(job, JOB_FAILED, true, "the head ran out of memory");
    return error_no_memory(error);
}

static struct coordinator *coordinator_of(const struct job *job)
{
    return job && job->groups ? job->groups->coordinator : NULL;
}

void groups_note_result(struct job *job, const struct record *record)
{
    char why[TASK_OUTCOME_TEXT_SIZE];

    if (coordinator_of(job))
        coordinator_task_ended(coordinator_of(job), record->index,
                               task_outcome_text(record->outcome, record->code, why));
}

static int begin_coordinating(struct job *job, struct error *error)
{
    static const struct coordinator_host host = {send_frame, backlog, start_rank};

    /* Others may have joined before the restart, and cannot do so again. */
    if (job->started_earlier)
        return error_set(error, ENOTCONN, "the dispatcher was restarted while the job began");
    job->groups->coordinator = coordinator_create(&host, job, job->tasks.count, error);
    if (!job->groups->coordinator)
        return -1;
    for (uint32_t i = 0; i < job->tasks.record_count; i++)
        groups_note_result(job, tasks_record(&job->tasks, i));
    return 0;
}

static void take_counts(struct groups *groups, struct unpack *body)
{
    groups->is_farm = policy_kind_parse(unpack_string(body), &groups->policy) == 0;
    groups->tasks = unpack_u64(body);
    groups->running = unpack_u64(body);
    groups->succeeded = unpack_u64(body);
    groups->failed = unpack_u64(body);
    groups->repeated = unpack_u64(body);
}

int groups_take_frame(struct session *session, uint16_t type, struct unpack *body,
                      struct error *error)
{
    if (type < RANK_JOIN || type >= RANK_WELCOME)
        return 0;

    struct attempt *attempt = attempts_find(session->dispatcher, session->ticket_attempt);
    if (!attempt || attempt->job->spec.kind != JOB_GANG)
        return type == RANK_JOIN
                   ? error_set(error, EINVAL, "only a task of `vagus launch` is a rank")
                   : 0;

    struct job *job = attempt->job;
    if (!job->groups && !(job->groups = calloc(1, sizeof *job->groups)))
        return error_no_memory(error);
    if (type == RANK_JOIN && !coordinator_of(job) && begin_coordinating(job, error) < 0)
        return -1;
    if (type == RANK_FARM_COUNTS)
        take_counts(job->groups, body);
    else if (type == RANK_SHOW_PROCESS)
        attempt->pid = unpack_u32(body);
    else if (coordinator_of(job))
        coordinator_frame(coordinator_of(job), session, attempt->index, attempt->node->name, type,
                          body);
    return 0;
}

void groups_note_session_closed(struct session *session)
{
    const struct attempt *attempt = attempts_find(session->dispatcher, session->ticket_attempt);

    if (attempt && coordinator_of(attempt->job))
        coordinator_session_closed(coordinator_of(attempt->job), session, attempt->index);
}

void groups_tick(struct dispatcher *dispatcher, double now)
{
    for (struct job *job = dispatcher->jobs.unfinished; job; job = job->next)
        if (coordinator_of(job))
            coordinator_tick(coordinator_of(job), now);
}

void groups_conclude(struct job *job)
{
    struct coordinator *coordinator = coordinator_of(job);
    uint32_t excused = 0;

    if (!coordinator)
        return;
    for (uint32_t i = 0; i < job->tasks.record_count; i++) {
        const struct record *record = tasks_record(&job->tasks, i);

        excused += !task_succeeded(record->outcome, record->code) &&
                   coordinator_excuses(coordinator, record->index);
    }
    if (excused > 0 && excused == job->tasks.failed)
        lifecycle_stop(job, JOB_DONE, false, "it went on without %u rank%s", excused,
                       excused == 1 ? "" : "s");
    coordinator_destroy(coordinator);
    job->groups->coordinator = NULL;
}

json_t *groups_amend_listing(const struct job *job, json_t *listing)
{
    const struct groups *farm = job->groups;

    if (!farm || !farm->is_farm)
        return listing;

    uint64_t running = job->ended ? 0 : farm->running;
    uint64_t waiting = farm->tasks - running - farm->succeeded - farm->failed;
    json_object_update_new(
        listing,
        json_pack("{ss ss sI sI sI sI sI sI sn sn}", "kind", "farm", "policy",
                  policy_kind_name(farm->policy), "tasks", (json_int_t)farm->tasks, "waiting",
                  (json_int_t)waiting, "running", (json_int_t)running, "succeeded",
                  (json_int_t)farm->succeeded, "failed", (json_int_t)farm->failed, "retried",
                  (json_int_t)farm->repeated, "task_seconds", "seconds_left"));
    return listing;
}

void groups_destroy(struct groups *groups)
{
    if (groups)
        coordinator_destroy(groups->coordinator);
    free(groups);
}
