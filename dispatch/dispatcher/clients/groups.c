/* A gang's ranks: gives their coordinator (ranks/coordinator.h) its frames, its news of tasks, and
 * the new tasks that it asks for. What it sends is held back until the journal has a snapshot of
 * it, so the next head knows all that any rank does. */
#include <errno.h>
#include <utlist.h>

#include "base/loop.h"
#include "control/ranks/coordinator.h"
#include "control/ranks/protocol.h"
#include "dispatcher/clients/session.h"
#include "dispatcher/state/settle.h"
#include "policy/policy.h"

/* Ranks get this long to come back to a head that has just started. */
static const double RESUMING_SECONDS = 30;

/* From when the first rank joins until the job ends or moves. */
struct groups {
    struct clients *clients;
    struct job *job;
    struct coordinator *coordinator;
    size_t records_told;
    size_t records_before;    /* of which those that are no result are from before a move */
    struct pack held, saving; /* frames with their sessions: since the last snapshot, and before */
    uint64_t save;            /* tells that snapshot from those of an earlier coordinator */
    struct event *save_due;
    struct groups *prev, *next;
};

/* ---- Sending ---- */

static void deliver(struct groups *groups, struct pack *frames)
{
    struct unpack rest = unpack_from(frames->data, frames->size);

    while (rest.left > 0 && !rest.failed) {
        const struct session *session = clients_find(groups->clients, unpack_u64(&rest));
        uint16_t type = unpack_u16(&rest);
        size_t size;
        const uint8_t *body = unpack_bytes(&rest, &size);

        if (session && !rest.failed)
            link_send(session->link, type, body, size);
    }
    pack_release(frames);
}

static void deliver_all(struct groups *groups)
{
    deliver(groups, &groups->saving);
    deliver(groups, &groups->held);
}

static void on_saved(void *clients, uint64_t id, uint64_t save)
{
    const struct job *job = jobs_find(((struct clients *)clients)->state, id);
    struct groups *groups = job ? job->groups : NULL;

    if (!groups || groups->save != save)
        return;
    deliver(groups, &groups->saving);
    event_active(groups->save_due, EV_TIMEOUT, 0);
}

static void on_save_due(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct groups *groups = context;
    struct clients *clients = groups->clients;
    struct state *state = clients->state;
    struct pack snapshot = {0};

    if (groups->held.size == 0 || groups->saving.size > 0)
        return;
    coordinator_save(groups->coordinator, &snapshot);
    if (state_check(state, !snapshot.failed && !groups->held.failed))
        job_emit(groups->job,
                 &(Pb__Coordinated){MESSAGE(coordinated),
                                    .snapshot = message_bytes(snapshot.data, snapshot.size),
                                    .last_attempt = state->last_attempt});
    pack_release(&snapshot);
    groups->saving = groups->held;
    groups->held = (struct pack){0};
    groups->save = state->events;
    store_after_commit(clients->store, on_saved, clients, groups->job->id, groups->save);
    store_hurry(clients->store);
}

static void send_frame(void *context, uint16_t type, const void *body, size_t size)
{
    const struct session *session = context;
    struct groups *groups = jobs_find(session->clients->state, session->ticket_job)->groups;

    if (!coordinator_can_move(groups->coordinator)) {
        deliver_all(groups);
        link_send(session->link, type, body, size);
        return;
    }
    pack_u64(&groups->held, session->id);
    pack_u16(&groups->held, type);
    pack_bytes(&groups->held, body, size);
    event_active(groups->save_due, EV_TIMEOUT, 0);
}

/* ---- The coordinator ---- */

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
    loop_free_event(groups->save_due);
    pack_release(&groups->held);
    pack_release(&groups->saving);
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

/* A gang that has moved since has only later attempts. */
static const Pb__Coordinated *snapshot_of(const struct job *job)
{
    for (const struct attempt *each = job->attempts; each && job->coordinated;
         each = each->job_next)
        if (each->id <= job->coordinated->last_attempt)
            return job->coordinated;
    return NULL;
}

static struct coordinator *make_coordinator(const struct clients *clients, struct job *job,
                                            struct error *error)
{
    static const struct coordinator_host host = {send_frame, backlog, start_rank};
    const Pb__Coordinated *saved = snapshot_of(job);
    struct key secret;

    if (saved) {
        error_set(error, ENOTCONN, "the journal's record of the job's ranks is of no use");
        return coordinator_load(&host, job, unpack_from(saved->snapshot.data, saved->snapshot.len),
                                RESUMING_SECONDS);
    }

    struct coordinator *coordinator = coordinator_create(&host, job, job->tasks.count, error);
    key_for_job(clients->settings.key, job->token, &secret);
    if (coordinator)
        coordinator_set_secret(coordinator, secret.secret);
    return coordinator;
}

static int begin_coordinating(struct clients *clients, struct job *job, struct error *error)
{
    struct groups *groups = job->groups = malloc(sizeof *groups);

    error_no_memory(error);
    if (!groups)
        return -1;
    *groups = (struct groups){.clients = clients,
                              .job = job,
                              .records_before = job->tasks.records.count,
                              .save_due = evtimer_new(clients->base, on_save_due, groups)};
    DL_APPEND(clients->groups, groups);
    if (groups->save_due && (groups->coordinator = make_coordinator(clients, job, error)))
        return 0;
    groups_destroy(groups);
    return -1;
}

/* Others of version 1 may have joined before the restart, and cannot do so again. */
static bool joins_too_late(const struct clients *clients, const struct attempt *attempt,
                           struct unpack join)
{
    return attempt->id <= clients->earlier_attempts && unpack_u32(&join) < RANK_RESUMING_VERSION;
}

static void take_counts(struct job *job, struct unpack *body)
{
    Pb__FarmCounts counts = {MESSAGE(farm_counts), .policy = unpack_string(body)};
    size_t most = HASH_COUNT(job->tallies.by_node);
    Pb__FarmShare *shares = calloc(most + 1, sizeof *shares);
    enum policy_kind policy;

    counts.tasks = unpack_u64(body);
    counts.running = unpack_u64(body);
    counts.succeeded = unpack_u64(body);
    counts.failed = unpack_u64(body);
    counts.repeated = unpack_u64(body);
    counts.shares = calloc(most + 1, sizeof(Pb__FarmShare *));
    while (shares && counts.shares && counts.n_shares < most && body->left > 0 && !body->failed) {
        Pb__FarmShare *share = counts.shares[counts.n_shares] = &shares[counts.n_shares];

        *share = (Pb__FarmShare){MESSAGE(farm_share), .node = unpack_string(body)};
        share->tasks = unpack_u64(body);
        share->seconds = unpack_double(body);
        counts.n_shares += share->tasks > 0;
    }
    if (!body->failed && policy_kind_parse(counts.policy, &policy) == 0)
        job_emit(job, &counts);
    free(counts.shares);
    free(shares);
}

static void take_ending(const struct attempt *attempt, struct unpack *body)
{
    Pb__RankEnded ended = {MESSAGE(rank_ended), .rank = unpack_u32(body)};

    ended.outcome = unpack_u32(body);
    ended.code = unpack_u32(body);
    if (!body->failed)
        attempt_emit(attempt, &ended);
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
        return type == RANK_JOIN || type == RANK_RESUME
                   ? error_set(error, EINVAL, "only a task of `vagus launch` is a rank")
                   : 0;

    struct job *job = attempt->job;
    if (type == RANK_JOIN && joins_too_late(session->clients, attempt, *body))
        return error_set(error, ENOTCONN, "the dispatcher was restarted while the job began");
    if ((type == RANK_JOIN || type == RANK_RESUME) && !job->groups &&
        begin_coordinating(session->clients, job, error) < 0)
        return -1;
    groups_catch_up(job);
    if (type == RANK_FARM_COUNTS)
        take_counts(job, body);
    else if (type == RANK_SHOW_ENDING)
        take_ending(attempt, body);
    else if (type == RANK_SHOW_PROCESS)
        attempt_emit(attempt, &(Pb__Started){MESSAGE(started), .pid = unpack_u32(body),
                                             .age = state->now - attempt->since});
    else if (job->groups && coordinator_frame(job->groups->coordinator, session, attempt->index,
                                              attempt->node->name, type, body) < 0)
        return error_set(error, ENOTCONN, "the dispatcher has lost its record of the job's ranks");
    return 0;
}

/* The coordinator forgets the session of a task that it knows to have ended. */
void groups_note_session_closed(struct session *session)
{
    struct state *state = session->clients->state;
    const struct attempt *attempt = attempts_find(state, session->ticket_attempt);

    groups_catch_up(jobs_find(state, session->ticket_job));
    if (!attempt || !attempt->job->groups)
        return;

    bool may_seek_standby = state->has_standby && !node_is_connected(attempt->node);
    coordinator_session_closed(attempt->job->groups->coordinator, session, attempt->index,
                               may_seek_standby ? PLAN_TAKEOVER_SECONDS : 0);
}

void groups_tick(struct clients *clients)
{
    for (struct groups *groups = clients->groups; groups; groups = groups->next) {
        coordinator_tick(groups->coordinator, clients->state->now);

        /* Running jobs go on while the journal fails. Their ranks may then be unable to resume. */
        if (store_failure(clients->store))
            deliver_all(groups);
    }
}
