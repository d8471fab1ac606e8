#include <errno.h>
#include <inttypes.h>
#include <utlist.h>

#include "dispatcher/clients/session.h"
#include "dispatcher/state/settle.h"

static const double UNATTENDED_SECONDS = 60;

static void send_stored(void *clients, uint64_t id, uint64_t tasks_and_closed)
{
    const struct session *session = clients_find(clients, id);

    if (session)
        session_send(session, &(Pb__Stored){MESSAGE(stored), .tasks = tasks_and_closed >> 1,
                                            .input_closed = tasks_and_closed & 1});
}

void input_confirm(const struct session *session)
{
    const struct job *job = session->job;
    struct store *store = session->clients->store;
    bool closed = job->input != INPUT_OPEN;

    store_after_commit(store, send_stored, session->clients, session->id,
                       (uint64_t)job->tasks.count << 1 | closed);
    if (job->terms.kind == JOB_BATCH && closed)
        store_hurry(store);
}

/* Fails with EBADMSG for a malformed list, and otherwise for one that is past a limit. */
static int check_tasks(const struct session *session, const Pb__Tasks *tasks, struct error *error)
{
    bool too_large = tasks->first + tasks->n_tasks > JOB_MAX_TASKS;
    uint64_t bytes = 0;

    if (tasks->first > session->job->tasks.count)
        return error_set(error, EBADMSG, "the head cannot take the tasks: some before are missing");
    for (size_t i = 0; i < tasks->n_tasks; i++) {
        ProtobufCBinaryData arguments = tasks->tasks[i]->arguments;

        if (message_strings(arguments).size != arguments.len)
            return error_set(error, EBADMSG, "the head cannot take the tasks: they are malformed");
        too_large |= arguments.len > JOB_MAX_ARGUMENTS_SIZE;
        bytes += sizeof(struct task) + arguments.len;
    }
    if (too_large)
        return error_set(error, E2BIG, "a job may have %d tasks, each with %d kiB of arguments",
                         JOB_MAX_TASKS, JOB_MAX_ARGUMENTS_SIZE >> 10);
    return submit_check_bytes(session->clients, session->job->user, bytes, error);
}

static int take_tasks(struct session *session, const Pb__Tasks *tasks, struct error *error)
{
    struct job *job = session->job;

    if (job->input == INPUT_CUT_SHORT)
        return error_set(error, EPIPE, "job %" PRIu64 " went on without the rest of its input",
                         job->id);
    if (job->input == INPUT_CLOSED || job_is_stopped(job) || job->terms.kind == JOB_EVERYWHERE)
        return 0;
    if (check_tasks(session, tasks, error) < 0) {
        int cause = errno;
        if (cause != EBADMSG)
            settle_stop(job, JOB_UNRUNNABLE, false, "%s", error->text);
        errno = cause;
        return -1;
    }
    job_emit(job, tasks);
    input_confirm(session);
    return 0;
}

static void take_close(struct session *session, const Pb__CloseInput *close)
{
    struct job *job = session->job;
    struct error error;

    if (job->terms.kind == JOB_EVERYWHERE)
        return;
    if (job->terms.kind == JOB_GANG && job->input == INPUT_OPEN && !job_is_stopped(job) &&
        plan_check_gang(job, &error) < 0)
        settle_stop(job, JOB_UNRUNNABLE, false, "%s", error.text);
    settle_close_input(job, false);
    if (close->drop_waiting && !job_is_stopped(job))
        settle_stop(job, job_verdict(job), false, "%s", "");
    input_confirm(session);
}

int input_take(struct session *session, const Pb__Frame *frame, struct error *error)
{
    if (!session->job)
        return error_set(error, EPROTO, "this connection has no job yet");
    if (session_check_owner(session, session->job, error) < 0)
        return -1;
    if (frame->kind_case == PB__FRAME__KIND_TASKS)
        return take_tasks(session, frame->tasks, error);
    if (frame->kind_case == PB__FRAME__KIND_CLOSE_INPUT)
        take_close(session, frame->close_input);
    else
        settle_stop(session->job, JOB_CANCELLED, true, "cancelled by %s", session->user);
    return 0;
}

/* ---- Jobs that nobody attends ---- */

static void cancel_orphan(struct job *job)
{
    settle_stop(job, JOB_CANCELLED, true, "its client has gone");
}

/* Those who only look on have attached. A job that was told to end is left to do so. */
void input_cancel_if_tied(const struct session *session)
{
    struct job *job = session->job;

    if (job && job->terms.flags & JOB_TIED && !session->attaching && !job_is_stopped(job))
        cancel_orphan(job);
}

struct unattended {
    uint64_t job;
    double since;
    struct unattended *prev, *next;
};

static bool is_unattended(const struct job *job)
{
    return job && job->input == INPUT_OPEN && !job_is_stopped(job) && !job->sessions &&
           job->terms.kind != JOB_EVERYWHERE;
}

void input_note_unattended(struct clients *clients, struct job *job)
{
    struct unattended *entry;

    if (!is_unattended(job) || !(entry = state_alloc(job->state, sizeof *entry)))
        return;
    *entry = (struct unattended){.job = job->id, .since = job->state->now};
    job->unattended_since = entry->since;
    DL_APPEND(clients->unattended, entry);
}

static void drop_oldest(struct clients *clients)
{
    struct unattended *oldest = clients->unattended;

    DL_DELETE(clients->unattended, oldest);
    free(oldest);
}

void input_tick(struct clients *clients)
{
    const struct unattended *oldest;

    while ((oldest = clients->unattended) &&
           clients->state->now - oldest->since > UNATTENDED_SECONDS) {
        struct job *job = jobs_find(clients->state, oldest->job);
        bool is_due = is_unattended(job) && job->unattended_since == oldest->since;

        if (is_due && job->terms.flags & JOB_TIED)
            cancel_orphan(job);
        else if (is_due)
            settle_close_input(job, true);
        drop_oldest(clients);
    }
}

void input_release(struct clients *clients)
{
    while (clients->unattended)
        drop_oldest(clients);
}
