/* Queries that change something. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "dispatcher/clients/query.h"
#include "dispatcher/state/settle.h"

enum { CANCELS_PER_TURN = 2000 };

/* ---- Jobs ---- */

static int find_own_task(struct query *query, uint32_t *index)
{
    if (session_check_owner(query->session, query->job, &query->error) < 0)
        return -1;
    return query_find_task(query, index);
}

static void cancel_job(const struct query *query, struct job *job)
{
    settle_stop(job, JOB_CANCELLED, true, "cancelled by %s", query->session->user);
}

static const char *whose_jobs(const struct query *query)
{
    return query_text(query, "user")[0] ? query_text(query, "user") : query->session->user;
}

/* The newest first: no freed slot then starts a job that is about to be cancelled, and none ends as
 * unrunnable for coming after another. */
static json_t *cancel_some(struct query *query)
{
    const struct user *user = users_find(query->state, whose_jobs(query));
    size_t cursor = user ? job_index_seek(&user->jobs, query->cursor) : 0;
    struct job *job;

    for (int i = 0; user && (job = job_index_previous(&user->jobs, &cursor)); i++) {
        if (i == CANCELS_PER_TURN)
            return query_yield(query, cancel_some);
        query->count += !job_has_ended(job);
        query->cursor = job->id;
        cancel_job(query, job);
    }
    return json_pack("{s:I}", "cancelled", (json_int_t)query->count);
}

static json_t *cancel_all(struct query *query)
{
    const struct session *session = query->session;

    if (!query_flag(query, "all"))
        error_set(&query->error, EINVAL, "cancel takes a job, or all");
    else if (session->trust == TRUST_NONE)
        error_set(&query->error, EACCES, "only users on the head or a submit host may cancel all");
    else if (session->trust < TRUST_ADMIN && strcmp(whose_jobs(query), session->user) != 0)
        error_set(&query->error, EACCES, "the jobs of %s are theirs to cancel", whose_jobs(query));
    else {
        query->cursor = UINT64_MAX;
        return cancel_some(query);
    }
    return NULL;
}

json_t *cancel(struct query *query)
{
    struct job *job = query->job;
    uint32_t index;

    if (!job)
        return cancel_all(query);
    if (find_own_task(query, &index) < 0)
        return NULL;
    if (index == TASKS_NONE)
        cancel_job(query, job);
    else if (tasks_at(&job->tasks, index)->copies > 0)
        settle_abort_all(job, index);
    else if (!job_has_ended(job) && !tasks_at(&job->tasks, index)->done)
        settle_without_attempt(job, index, TASK_CANCELLED);
    return json_object();
}

json_t *send_signal(struct query *query)
{
    Pb__Signal signal = {MESSAGE(signal),
                         .signal = (uint32_t)query_whole(query, "signal", SIGTERM, NSIG)};
    uint32_t index;
    int count = 0;

    if (find_own_task(query, &index) < 0)
        return NULL;
    for (const struct attempt *attempt = query->job->attempts; attempt; attempt = attempt->job_next)
        if (index == TASKS_NONE || attempt->index == index)
            count += attempt_emit(attempt, &signal);
    return json_pack("{s:i}", "signalled", count);
}

static json_t *say_discarded(struct query *query)
{
    return json_pack("{s:I}", "bytes", (json_int_t)query->count);
}

json_t *discard_output(struct query *query)
{
    struct store *store = query->clients->store;
    uint64_t id = query->job->id;

    if (session_check_owner(query->session, query->job, &query->error) < 0)
        return NULL;
    if (!job_has_ended(query->job)) {
        error_set(&query->error, EBUSY, "job %" PRIu64 " has not ended; cancel it first", id);
        return NULL;
    }
    archive_release(store, query->job);
    query->job = NULL;
    archive_discard_output(store, id, &query->count, query_continue, query);
    return query_wait(query, say_discarded);
}

/* ---- Nodes ---- */

static json_t *set_drained(struct query *query, bool drained)
{
    struct node *node = nodes_find(query->state, query_text(query, "node"));

    if (!node) {
        error_set(&query->error, ENOENT, "there is no node %s; `vagus nodes` lists them",
                  query_text(query, "node"));
        return NULL;
    }
    node_emit(node, &(Pb__Drained){MESSAGE(drained), .drained = drained,
                                   .why = query_text(query, "reason")});
    return json_object();
}

json_t *drain(struct query *query)
{
    return set_drained(query, true);
}

json_t *resume(struct query *query)
{
    return set_drained(query, false);
}

json_t *revoke_key(struct query *query)
{
    struct node *node = nodes_find_or_add(query->state, query_text(query, "node"), &query->error);

    if (!node)
        return NULL;
    node_emit(node, &(Pb__Revoked){MESSAGE(revoked), .revoked = !query_flag(query, "undo")});
    if (node->revoked)
        settle_all_lost(node);
    return json_object();
}

json_t *check_staged(struct query *query)
{
    const struct user *user = users_find(query->clients->state, query->session->user);
    uint64_t bytes = query_whole(query, "bytes", 0, INT64_MAX / 2);

    return submit_check_staged(query->clients, user ? user : &(struct user){0}, bytes,
                               &query->error) < 0
               ? NULL
               : json_object();
}

json_t *publish(struct query *query)
{
    const struct clients_settings *settings = &query->clients->settings;

    return settings->publish(settings->context, query_parameter(query, "metrics"), &query->error) <
                   0
               ? NULL
               : json_object();
}

/* ---- Users ---- */

static int read_cap(struct query *query, const char *name, uint64_t *cap)
{
    double number = query_number(query, name, -1);

    if (strcmp(query_text(query, name), "none") == 0)
        *cap = CAP_NONE;
    else if (number >= 0 && number < 0x1p62)
        *cap = (uint64_t)ceil(number);
    else if (query_parameter(query, name))
        return error_set(&query->error, EINVAL,
                         "the cap on %s is a positive number, 0 for the default, or \"none\"",
                         name);
    return 0;
}

json_t *set_caps(struct query *query)
{
    const char *name = query_text(query, "user");
    const struct user *user = users_find(query->state, name);
    struct caps caps = !name[0] ? query->state->default_caps : user ? user->caps : (struct caps){0};

    if (strlen(name) >= USER_NAME_SIZE) {
        error_set(&query->error, EINVAL, "a user's name has at most %d bytes", USER_NAME_SIZE - 1);
        return NULL;
    }
    if (read_cap(query, "slots", &caps.slots) < 0 || read_cap(query, "jobs", &caps.jobs) < 0 ||
        read_cap(query, "output", &caps.output) < 0 || read_cap(query, "time", &caps.seconds) < 0)
        return NULL;
    state_emit(query->state, NULL, NULL, 0,
               &(Pb__Caps){MESSAGE(caps), .user = name, .slots = caps.slots, .jobs = caps.jobs,
                           .output = caps.output, .seconds = caps.seconds});
    return json_object();
}
