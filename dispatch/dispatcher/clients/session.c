#include "dispatcher/clients/session.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <utlist.h>

#include "control/v1/refusal.h"
#include "dispatcher/store/archive.h"

void session_refuse(struct session *session, int code, const char *why)
{
    if (session->send)
        session_send(session, &(Pb__Refused){MESSAGE(refused), .error = code, .text = why});
    else
        message_refuse_any_version(session->link, code, why);
    session->refused = true;
    if (session == session->trunk)
        link_finish(session->link, why);
}

void session_destroy(struct session *session)
{
    struct job *job = session->job;

    groups_note_session_closed(session);
    relay_note_session_closed(session);
    nesting_end_wait(session);
    submit_abandon(session);
    query_destroy(session->query);
    watch_destroy(session->watch);
    if (job) {
        DL_DELETE(job->sessions, session);
        input_note_unattended(session->clients, job);
        archive_release(session->clients->store, job);
    }
    clients_remove(session);
    channels_remove(session);
    free(session);
}

void session_wait(struct session *session)
{
    session->waiting = true;
    session_pause_if_busy(session);
}

void session_resume(struct session *session)
{
    session->waiting = false;
    if (session->closed && !session->channels.others)
        session_destroy(session);
    else
        session_pause_if_busy(session);
}

/* ---- Who may do what ---- */

bool session_renew_trust(struct session *session)
{
    if (session->trust != TRUST_TASK ||
        attempts_find(session->clients->state, session->ticket_attempt))
        return true;
    session->trust = TRUST_NONE;
    if (!session->job && !session->submission && !session->waiting && !session->channels.others)
        return true;
    session_refuse(session, EACCES, "the task that it acted for has ended");
    return false;
}

static bool owns(const struct session *session, const char *owner)
{
    return session->trust == TRUST_ADMIN ||
           (session->trust > TRUST_NONE && strcmp(session->user, owner) == 0);
}

bool session_may_read(const struct session *session, const char *owner)
{
    return owns(session, owner) ||
           (session->trust == TRUST_USER && !session->node &&
            string_list_has(session->clients->settings.readers, session->user));
}

int session_check_owner(const struct session *session, const struct job *job, struct error *error)
{
    if (owns(session, job->user->name))
        return 0;
    if (session->trust == TRUST_NONE)
        return error_set(error, EACCES, "%s is not a submit host, so its users may only look",
                         session->node->name);
    return error_set(error, EACCES, "job %" PRIu64 " belongs to %s", job->id, job->user->name);
}

/* A ticket is no secret: it counts only from the task's node and user, who could as well have
 * attached a debugger. */
static int take_ticket(struct session *session, const Pb__Ticket *ticket, struct error *error)
{
    const char *dash = strchr(ticket->ticket, '-');
    const struct attempt *attempt =
        dash ? attempts_find(session->clients->state, strtoull(dash + 1, NULL, 16)) : NULL;

    if (session->ticket_attempt)
        return error_set(error, EALREADY, "a connection shows one ticket");
    if (!attempt || (session->node && attempt->node != session->node) ||
        strcmp(attempt->job->user->name, session->user) != 0)
        return ticket->optional ? 0
                                : error_set(error, EACCES,
                                            "$VAGUS_TICKET names no task that %s runs on this node",
                                            session->user);
    if (session->trust == TRUST_NONE)
        session->trust = TRUST_TASK;
    session->ticket_job = attempt->job->id;
    session->ticket_attempt = attempt->id;
    return 0;
}

/* ---- Its job ---- */

int session_no_such_job(const struct session *session, uint64_t id, struct error *error)
{
    return error_set(error, ENOENT, "there is no job %" PRIu64 "%s; `vagus jobs --all` lists them",
                     id, id > 0 && id <= session->clients->state->jobs.last_id ? " any more" : "");
}

static int join(struct session *session, struct job *job, struct error *error)
{
    struct arena arena = {0};

    if (!job)
        return session_no_such_job(session, session->joining, error);
    if (!(session->attaching && session_may_read(session, job->user->name)) &&
        session_check_owner(session, job, error) < 0)
        return -1;

    Pb__JobSpec *spec = session->attaching ? job_spec(job, &arena) : NULL;
    if (session->attaching && !spec) {
        arena_release(&arena);
        return error_no_memory(error);
    }
    session_send(session,
                 &(Pb__Accepted){MESSAGE(accepted), .job = job->id, .tasks = job->tasks.count,
                                 .input_closed = job->input != INPUT_OPEN, .spec = spec});
    arena_release(&arena);

    session->job = job;
    archive_hold(job);
    DL_APPEND(job->sessions, session);
    return 0;
}

static void on_recalled(void *context, const struct error *failure)
{
    struct session *session = context;
    struct error error;

    if (failure)
        session_refuse(session, EIO, failure->text);
    else if (join(session, archive_find(session->clients->store, session->joining), &error) < 0)
        session_refuse(session, errno, error.text);
    else if (!session->attaching)
        input_confirm(session);
    session_resume(session);
}

int session_join(struct session *session, uint64_t id, bool attaching, struct error *error)
{
    struct store *store = session->clients->store;
    struct job *job = archive_find(store, id);

    session->joining = id;
    session->attaching = attaching;
    if (job)
        return join(session, job, error);
    session_wait(session);
    archive_recall(store, id, on_recalled, session);
    return 0;
}

/* ---- Frames ---- */

int session_take_frame(struct session *session, const Pb__Frame *frame, struct error *error)
{
    switch (frame->kind_case) {
    case PB__FRAME__KIND_QUERY:
        query_take(session, frame->query);
        return 0;
    case PB__FRAME__KIND_TICKET:
        return take_ticket(session->trunk, frame->ticket, error);
    case PB__FRAME__KIND_SUBMIT:
    case PB__FRAME__KIND_ATTACH:
        if (session->job || session->submission)
            return error_set(error, EPROTO, "a channel has one job at most");
        return frame->kind_case == PB__FRAME__KIND_SUBMIT
                   ? submit_take(session, frame->submit, error)
                   : session_join(session, frame->attach->job, true, error);
    case PB__FRAME__KIND_FILES:
        return submit_take_files(session, frame->files, error);
    case PB__FRAME__KIND_TASKS:
    case PB__FRAME__KIND_CLOSE_INPUT:
    case PB__FRAME__KIND_CANCEL:
        return input_take(session, frame, error);
    case PB__FRAME__KIND_WATCH:
        return watch_start(session, frame->watch, error);
    case PB__FRAME__KIND_SERVE:
    case PB__FRAME__KIND_TASK_REQUEST:
    case PB__FRAME__KIND_TASK_REPLY:
    case PB__FRAME__KIND_DELIVERED:
        return relay_take(session, frame, error);
    default:
        return 0;
    }
}
