#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "dispatcher/clients/predecessors.h"
#include "dispatcher/state/submission.h"
#include "dispatcher/store/archive.h"
#include "dispatcher/store/spool.h"

/* Of each user, so that nobody can use them up for the others. */
enum { MOST_EXECS = 4 };
static const uint64_t MOST_HELD_BYTES = 4ULL << 30;

/* A job on its way in. Each step may have to wait, for the history or for the client. */
struct submission {
    enum { FIND_ITSELF, CHECK, RECEIVE_FILES, ENTER } step;
    Pb__JobSpec *spec;
    bool owns_spec; /* else it is the frame's */
    uint64_t id;    /* taken early, to name its spool; or 0 */
    uint64_t received, staged_size;

    /* From the history. */
    uint64_t found_itself;
    predecessor_list predecessors;
    struct arena arena;
};

static void end_submission(struct session *session)
{
    struct submission *submission = session->submission;

    if (submission->owns_spec)
        message_free(submission->spec);
    predecessors_release(&submission->predecessors);
    arena_release(&submission->arena);
    free(submission);
    session->submission = NULL;
}

void submit_abandon(struct session *session)
{
    if (!session->submission)
        return;
    if (session->submission->received > 0)
        spool_remove(session->clients->store, session->submission->id);
    end_submission(session);
}

static Pb__Submitted event_of(const struct session *session)
{
    return (Pb__Submitted){MESSAGE(submitted), .user = session->user,
                           .spec = session->submission->spec,
                           .by_admin = session->trust == TRUST_ADMIN};
}

/* ---- Checks ---- */

int submit_check_bytes(const struct clients *clients, const struct user *user, uint64_t more,
                       struct error *error)
{
    if (user->held_bytes + more > MOST_HELD_BYTES)
        return error_set(error, EDQUOT,
                         "the unfinished jobs of %s would take over %" PRIu64
                         " GiB, which is the limit for one user",
                         user->name, MOST_HELD_BYTES >> 30);
    if ((int64_t)(user->held_bytes + more) > store_room(clients->store))
        return error_set(error, ENOSPC, "the head cannot take more jobs of %s: %s", user->name,
                         strerror(ENOSPC));
    return 0;
}

static int check_user(const struct clients *clients, const struct job *job, struct error *error)
{
    const struct user *user = job->user;
    uint64_t most_jobs = user_caps(job->state, user).jobs;

    if (user->unfinished >= most_jobs)
        return error_set(error, EDQUOT,
                         "%s has %zu unfinished jobs and a cap of %" PRIu64
                         "; one job with many tasks, as from --array, counts once",
                         user->name, user->unfinished, most_jobs);
    if (job->terms.kind == JOB_EVERYWHERE && !job->terms.by_admin && user->execs >= MOST_EXECS)
        return error_set(error, EDQUOT, "%s has %d unfinished execs, which is the limit",
                         user->name, MOST_EXECS);
    return submit_check_bytes(clients, user, sizeof *job + job->spec_size, error);
}

static int cannot_keep_files(struct error *error)
{
    return errno == EFBIG ? error_set(error, EFBIG, "the staged files are over their user's cap")
                          : error_system(error, "the head cannot keep the staged files");
}

int submit_check_staged(const struct clients *clients, const struct user *user, uint64_t bytes,
                        struct error *error)
{
    if (bytes > clients->settings.output_quota)
        return error_set(error, EFBIG,
                         "the staged files are over the head's limit of %" PRIu64 " MiB",
                         clients->settings.output_quota >> 20);
    return spool_admit(clients->store, user, 0, bytes) < 0 ? cannot_keep_files(error) : 0;
}

static int check_job(const struct clients *clients, const struct job *job, struct error *error)
{
    const char *failure = store_failure(clients->store);

    if (failure)
        return error_set(error, EIO, "the head cannot keep its journal: %s", failure);
    if (submit_check_staged(clients, job->user, job->terms.staged_size, error) < 0)
        return -1;
    return check_user(clients, job, error) < 0 ? -1 : plan_check(job, error);
}

/* Returns the job as it would be, for the caller to destroy. */
static struct job *check(const struct session *session, struct error *error)
{
    Pb__Submitted submitted = event_of(session);
    Pb__JobSpec bare = *submitted.spec;

    bare.environment.len = 0;
    submitted.spec = &bare;
    struct job *job = job_create(session->clients->state, 0, &submitted, error);
    if (job && check_job(session->clients, job, error) == 0)
        return job;

    int cause = errno;
    job_destroy(job);
    errno = cause;
    return NULL;
}

/* ---- The history ---- */

static int advance(struct session *session, struct error *error);

static void read_history(struct sql *sql, void *context)
{
    struct submission *submission = ((const struct session *)context)->submission;

    if (submission->step == CHECK)
        submission->found_itself = history_find_token(sql, submission->spec->token);
    predecessors_read(&submission->predecessors, sql, submission->spec);
}

static void on_history_read(void *context, const struct error *failure)
{
    struct session *session = context;
    struct error error;

    session->waiting = false;
    if (failure)
        session_refuse(session, EIO, failure->text);
    else if (advance(session, &error) < 0)
        session_refuse(session, errno, error.text);
    if (!session->waiting)
        session_resume(session);
}

static int keep_spec(struct submission *submission, struct error *error)
{
    Pb__JobSpec *kept = submission->owns_spec ? submission->spec : message_clone(submission->spec);

    if (!kept)
        return error_no_memory(error);
    submission->spec = kept;
    submission->owns_spec = true;
    return 0;
}

static int ask_history(struct session *session, struct error *error)
{
    if (keep_spec(session->submission, error) < 0)
        return -1;
    session_wait(session);
    archive_read(session->clients->store, read_history, on_history_read, session);
    return 0;
}

/* ---- The steps ---- */

static int enter(struct session *session, struct error *error)
{
    struct submission *submission = session->submission;
    struct state *state = session->clients->state;
    Pb__Submitted submitted = event_of(session);

    if (predecessors_tell(&submission->predecessors, session, &submitted, &submission->arena,
                          error) < 0)
        return -1;

    const struct job *job = submission_enter(
        state, submission->id ? submission->id : state->jobs.last_id + 1, submitted);
    if (!job)
        return error_no_memory(error);
    end_submission(session);
    return session_join(session, job->id, false, error);
}

/* A client that reconnects submits the same token. */
static int rejoin(struct session *session, uint64_t id, struct error *error)
{
    submit_abandon(session);
    if (session_join(session, id, false, error) < 0)
        return -1;
    if (session->job)
        input_confirm(session);
    return 0;
}

static int advance_checked(struct session *session, struct error *error)
{
    struct submission *submission = session->submission;
    struct state *state = session->clients->state;

    if (submission->received < submission->staged_size) {
        if (submission->id == 0)
            state_emit(state, NULL, NULL, 0,
                       &(Pb__Counters){MESSAGE(counters),
                                       .last_job = submission->id = state->jobs.last_id + 1});
        return keep_spec(submission, error);
    }
    if (submission->step == ENTER || predecessors_are_in_state(state, submission->spec))
        return enter(session, error);

    submission->step = ENTER;
    if (array_extend(&submission->predecessors, job_spec_count_dependencies(submission->spec)) < 0)
        return error_no_memory(error);
    return ask_history(session, error);
}

static int advance(struct session *session, struct error *error)
{
    struct submission *submission = session->submission;
    const struct job *known = jobs_find_token(session->clients->state, submission->spec->token);

    if (known || submission->found_itself)
        return rejoin(session, known ? known->id : submission->found_itself, error);
    if (submission->step == FIND_ITSELF) {
        submission->step = CHECK;
        return ask_history(session, error);
    }
    if (submission->step != CHECK)
        return advance_checked(session, error);

    /* Its needs stay parsed while the imagined job lasts. */
    struct job *imagined = check(session, error);
    submission->step = RECEIVE_FILES;
    int status = imagined ? advance_checked(session, error) : -1, cause = errno;
    job_destroy(imagined);
    errno = cause;
    return status;
}

int submit_take(struct session *session, const Pb__Submit *submit, struct error *error)
{
    if (session->trust == TRUST_NONE)
        return error_set(error, EACCES,
                         "%s is not a submit host; submit on the head, or start the head with "
                         "--submit-host %s",
                         session->node->name, session->node->name);
    if (job_spec_check(submit->spec, error) < 0 || nesting_settle(session, submit->spec, error) < 0)
        return -1;

    session->submission = malloc(sizeof *session->submission);
    if (!session->submission)
        return error_no_memory(error);
    *session->submission = (struct submission){.step = submit->again ? FIND_ITSELF : CHECK,
                                               .spec = submit->spec,
                                               .staged_size = job_spec_staged_size(submit->spec)};
    return advance(session, error);
}

static void on_files_written(void *session, uint64_t first UNUSED, uint64_t second UNUSED)
{
    session_resume(session);
}

int submit_take_files(struct session *session, const Pb__Files *files, struct error *error)
{
    struct submission *submission = session->submission;
    struct store *store = session->clients->store;
    size_t size = files->data.len;

    if (!submission || size == 0)
        return 0; /* sent again, for a job that has its files */
    if (size > submission->staged_size - submission->received)
        return error_set(error, EPROTO, "the staged files are longer than the job says");
    if ((int64_t)(submission->received + 2 * size) > store_room(store)) {
        errno = ENOSPC;
        return cannot_keep_files(error);
    }

    spool_write(store, submission->id, submission->received, files->data.data, size);
    submission->received += size;
    if (advance(session, error) < 0)
        return -1;
    if (spool_is_congested(store) && !session->waiting) {
        session_wait(session);
        store_after_commit(store, on_files_written, session, 0, 0);
    }
    return 0;
}
