/* A gang's ranks: gives their coordinator (ranks/coordinator.h) its frames, its news of tasks, and
 * the new tasks that it asks for. None of this is journalled. */
#include <errno.h>
#include <utlist.h>

#include "control/ranks/coordinator.h"
#include "control/ranks/protocol.h"
#include "dispatcher/clients/session.h"
#include "dispatcher/state/settle.h"
#include "policy/policy.h"

/* From when the first rank joins until the job ends or moves. */
struct groups {
    struct clients *clients;
    struct job *job;
    struct coordinator *coordinator;
    size_t records_told;
    size_t records_before; /* of which those that are no result are from before a move */
    struct groups *prev, *next;
};

static void send_frame(void *session, uint16_t type, const void *body, size_t size)
{
    link_send(((struct session *)session)->link, type, body, size);
}

static size_t backlog(void *session)
{
    return link_backlog(((struct session *)session)->link);
}

static int start_rank(void *job, const struct rank_order *order, uint32_t *task,
                      struct error *error)
{
    *task = plan_add_rank(job, order->node, order->command, order->takes_slot, error);
    return *task == TASKS_NONE ? -1 : 0;
}

void groups_destroy(struct groups *groups)
{
    if (!groups)
        return;
    groups->job->groups = NULL;
    DL_DELETE(groups->clients->groups, groups);
    coordinator_destroy(groups->coordinator);
    free(groups);
}

void groups_destroy_all(struct clients *clients)
{
    struct groups *groups, *following;

    DL_FOREACH_SAFE (clients->groups, groups, following)
        groups_destroy(groups);
}

/* The job is done, if the others went on without each rank that failed. */
static void conclude(struct job *job)
{
    uint32_t excused = 0;

    ARRAY_EACH (record, &job->tasks.records)
        excused += record->kind == RECORD_RESULT &&
                   !task_succeeded(record->outcome, record->code) &&
                   coordinator_excuses(job->groups->coordinator, record->index);
    if (excused > 0 && excused == job->tasks.failed)
        settle_stop(job, JOB_DONE, false, "it went on without %u rank%s", excused,
                    excused == 1 ? "" : "s");
}

void groups_catch_up(struct job *job)
{
    struct groups *groups = job ? job->groups : NULL;
    char why[TASK_OUTCOME_TEXT_SIZE];

    if (!groups)
        return;
    while (groups->records_told < job->tasks.records.count) {
        struct record record = job->tasks.records.items[groups->records_told++];
        if (record.kind == RECORD_RESULT || groups->records_told > groups->records_before)
            coordinator_task_ended(groups->coordinator, record.index,
                                   task_outcome_text(record.outcome, record.code, why));
    }
    if (!job->attempts)
        conclude(job);
}

static int begin_coordinating(struct clients *clients, const struct attempt *attempt,
                              struct error *error)
{
    static const struct coordinator_host host = {send_frame, backlog, start_rank};
    struct job *job = attempt->job;

    /* Others may have joined before the restart, and cannot do so again. */
    if (attempt->id <= clients->earlier_attempts)
        return error_set(error, ENOTCONN, "the dispatcher was restarted while the job began");

    struct groups *groups = job->groups = malloc(sizeof *groups);
    if (!groups)
        return error_no_memory(error);
    *groups =
        (struct groups){.clients = clients,
                        .job = job,
                        .records_before = job->tasks.records.count,
                        .coordinator = coordinator_create(&host, job, job->tasks.count, error)};
    DL_APPEND(clients->groups, groups);
    if (groups->coordinator)
        return 0;
    groups_destroy(groups);
    return -1;
}

static void take_counts(struct job *job, struct unpack *body)
{
    Pb__FarmCounts counts = {MESSAGE(farm_counts), .policy = unpack_string(body)};
    enum policy_kind policy;

    counts.tasks = unpack_u64(body);
    counts.running = unpack_u64(body);
    counts.succeeded = unpack_u64(body);
    counts.failed = unpack_u64(body);
    counts.repeated = unpack_u64(body);
    if (!body->failed && policy_kind_parse(counts.policy, &policy) == 0)
        job_emit(job, &counts);
}

int groups_take_frame(struct session *session, uint16_t type, struct unpack *body,
                      struct error *error)
{
    struct state *state = session->clients->state;
    const struct attempt *attempt = attempts_find(state, session->ticket_attempt);

    if (type < RANK_JOIN || type >= RANK_WELCOME)
        return 0;
    if (!attempt || attempt->job->terms.kind != JOB_GANG ||
        attempt->job->terms.flags & JOB_ALLOCATION)
        return type == RANK_JOIN
                   ? error_set(error, EINVAL, "only a task of `vagus launch` is a rank")
                   : 0;

    struct job *job = attempt->job;
    if (type == RANK_JOIN && !job->groups &&
        begin_coordinating(session->clients, attempt, error) < 0)
        return -1;
    groups_catch_up(job);
    if (type == RANK_FARM_COUNTS)
        take_counts(job, body);
    else if (type == RANK_SHOW_PROCESS)
        attempt_emit(attempt, &(Pb__Started){MESSAGE(started), .pid = unpack_u32(body),
                                             .age = state->now - attempt->since});
    else if (job->groups)
        coordinator_frame(job->groups->coordinator, session, attempt->index, attempt->node->name,
                          type, body);
    return 0;
}

/* The coordinator forgets the session of a task that it knows to have ended. */
void groups_note_session_closed(struct session *session)
{
    struct state *state = session->clients->state;
    const struct attempt *attempt = attempts_find(state, session->ticket_attempt);

    groups_catch_up(jobs_find(state, session->ticket_job));
    if (attempt && attempt->job->groups)
        coordinator_session_closed(attempt->job->groups->coordinator, session, attempt->index);
}

void groups_tick(struct clients *clients)
{
    for (struct groups *groups = clients->groups; groups; groups = groups->next)
        coordinator_tick(groups->coordinator, clients->state->now);
}
