#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <utlist.h>

#include "control/client/query.h"
#include "control/template/template.h"
#include "jobs/client.h"
#include "jobs/options.h"

/* So that the dispatcher works on the first jobs of a long loop while the caller makes the rest. */
enum { SUBMISSIONS_A_TURN = 32 };

_Static_assert((int)VAGUS_JOB_UNRUNNABLE == JOB_UNRUNNABLE && (int)VAGUS_STDERR == STREAM_ERRORS,
               "the public numbers are those of the protocol");

static struct vagus_job *create(struct vagus_client *client, int64_t id)
{
    struct vagus_job *job = malloc(sizeof *job);

    if (!job) {
        error_no_memory(last_error());
        return NULL;
    }
    *job = (struct vagus_job){.owner = client, .id = id};
    DL_APPEND(client->jobs, job);
    return job;
}

/* `channel` may be the NULL of a failure. */
static int open_channel(struct vagus_job *job, struct client *channel)
{
    job->channel = channel;
    job->owner->channels += channel != NULL;
    return channel ? 0 : -1;
}

static void close_channel(struct vagus_job *job)
{
    job->owner->channels -= job->channel != NULL;
    client_destroy(job->channel);
    job->channel = NULL;
    job->is_watched = false;
}

void vagus_job_release(struct vagus_job *job)
{
    int saved_errno = errno;

    if (!job)
        return;
    close_channel(job);
    events_drop_of(job);
    DL_DELETE(job->owner->jobs, job);
    client_rearm(job->owner);
    free(job->why_failed);
    free(job);
    errno = saved_errno;
}

void vagus_job_set_context(struct vagus_job *job, void *context)
{
    job->context = context;
}

void *vagus_job_context(const struct vagus_job *job)
{
    return job->context;
}

/* ---- Submitting ---- */

static int describe(struct job_request *request, const char *command, bool has_arguments,
                    const struct vagus_options *options, struct error *error)
{
    if (!command || !command[0])
        return error_set(error, EINVAL, "a job needs a command");
    request->spec.kind = JOB_BATCH;
    request->spec.flags = JOB_LIVE | (has_arguments ? 0 : JOB_LITERAL);
    request->spec.command = command;
    request->is_one_task = !has_arguments;
    if (options_apply(options, request, error) < 0 ||
        (has_arguments && template_check(command, error) < 0))
        return -1;
    return request_finish(request, error);
}

static int add_tasks(struct client *channel, const char *const *arguments, struct error *error)
{
    int status = arguments ? 0 : client_add_task(channel, 1, (struct string_list){0}, error);

    for (uint32_t i = 0; status == 0 && arguments && arguments[i]; i++)
        status = client_add_task(
            channel, i + 1, (struct string_list){arguments[i], strlen(arguments[i]) + 1}, error);
    client_close_input(channel);
    return status;
}

struct vagus_job *vagus_submit(struct vagus_client *client, const char *command,
                               const char *const *arguments, const struct vagus_options *options)
{
    struct vagus_job *job = create(client, 0);
    struct job_request request = {0};
    struct error *error = last_error();

    if (job && (describe(&request, command, arguments != NULL, options, error) < 0 ||
                request_read_files(&request, hub_socket(client->hub), error) < 0 ||
                open_channel(job, hub_submit(client->hub, &request.spec, job, error)) < 0 ||
                add_tasks(job->channel, arguments, error) < 0)) {
        vagus_job_release(job);
        job = NULL;
    }
    request_release(&request);
    if (job && ++client->submitted_in_turn == SUBMISSIONS_A_TURN)
        client_turn(client, 0);
    client_rearm(client);
    return job;
}

struct vagus_job *vagus_attach(struct vagus_client *client, int64_t id)
{
    if (id > 0)
        return create(client, id);
    error_set(last_error(), EINVAL, "%" PRId64 " is not a job's number", id);
    return NULL;
}

/* ---- What comes back ---- */

void job_fail(struct vagus_job *job, const char *why)
{
    job->failure = errno == ETIMEDOUT ? ENOTCONN : errno; /* that is for the caller's timeouts */
    free(job->why_failed);
    job->why_failed = strdup(why);
    close_channel(job);
    events_add(job->owner, (struct vagus_event){VAGUS_EVENT_ERROR, job, why, .code = job->failure});
}

static int check(const struct vagus_job *job)
{
    if (!job->failure)
        return 0;
    return error_set(last_error(), job->failure, "%s",
                     job->why_failed ? job->why_failed : strerror(job->failure));
}

static void pass_on(struct vagus_job *job, struct vagus_event event)
{
    event.job = job;
    if (job->sink && event.type == VAGUS_EVENT_OUTPUT && event.stream == job->sink_stream)
        pack_raw(job->sink, event.data, event.size);
    else if (!job->sink && events_add(job->owner, event) < 0)
        job_fail(job, "out of memory");
}

void job_take_event(struct vagus_job *job, const struct client_event *event)
{
    const struct client_output *output = &event->output;
    char text[TASK_OUTCOME_TEXT_SIZE];

    if (job->id == 0 && event->type == CLIENT_STORED) {
        job->id = (int64_t)client_job_id(job->channel);
        pass_on(job, (struct vagus_event){.type = VAGUS_EVENT_STORED});
    } else if (event->type == CLIENT_OUTPUT) {
        pass_on(job, (struct vagus_event){VAGUS_EVENT_OUTPUT, .task = output->number,
                                          .node = output->node,
                                          .stream = (enum vagus_stream)output->stream,
                                          .data = output->data, .size = output->size});
    } else if (event->type == CLIENT_RESULT) {
        pass_on(job, event_of_result(event->result, text));
    } else if (event->type == CLIENT_NOTICE) {
        pass_on(job, (struct vagus_event){VAGUS_EVENT_NOTICE, .text = event->notice});
    } else if (event->type == CLIENT_ENDED && job->is_watched) {
        job->is_watched = false;
        job->has_ended = true;
        job->state = (enum vagus_job_state)event->end.state;
        pass_on(job, (struct vagus_event){VAGUS_EVENT_ENDED, .text = event->end.why,
                                          .state = job->state});
    }

    /* A short job may end before it is stored. */
    if (job->id > 0 && !job->is_watched)
        close_channel(job);
}

static bool is_stored_or_failed(const void *context)
{
    const struct vagus_job *job = context;

    return job->id > 0 || job->failure;
}

int64_t vagus_job_id(struct vagus_job *job, double timeout)
{
    if (client_turn_until(job->owner, is_stored_or_failed, job, timeout, "the job was not stored") <
        0)
        return -1;
    return job->id > 0 ? job->id : check(job);
}

static int watch(struct vagus_job *job, uint32_t flags)
{
    struct vagus_client *client = job->owner;

    if (job->is_watched)
        return error_set(last_error(), EALREADY, "the job is watched already");

    /* A channel carries one watch, so the first one's must have closed. */
    if (job->has_ended && vagus_job_id(job, VAGUS_FOREVER) < 0)
        return -1;
    if (job->id == 0 && check(job) < 0)
        return -1;
    if (!job->channel &&
        open_channel(job, hub_attach(client->hub, (uint64_t)job->id, job, last_error())) < 0)
        return -1;
    job->failure = 0;
    job->is_watched = true;
    client_watch(job->channel, flags, CONTROL_NONE);
    client_rearm(client);
    return 0;
}

int vagus_job_watch(struct vagus_job *job, unsigned flags)
{
    if (flags & ~(unsigned)(VAGUS_WATCH_RESULTS | VAGUS_WATCH_OUTPUT))
        return error_set(last_error(), EINVAL, "vagus_job_watch does not know the flags %#x",
                         flags);
    return watch(job, flags & VAGUS_WATCH_OUTPUT ? 0 : flags ? WATCH_NO_OUTPUT : WATCH_NO_RESULTS);
}

static bool is_unwatched(const void *job)
{
    return !((const struct vagus_job *)job)->is_watched;
}

int vagus_job_wait(struct vagus_job *job, double timeout)
{
    if (job->has_ended)
        return (int)job->state;
    if ((!job->is_watched && watch(job, WATCH_NO_RESULTS) < 0) ||
        client_turn_until(job->owner, is_unwatched, job, timeout, "the job did not end") < 0)
        return -1;
    return job->has_ended ? (int)job->state : check(job);
}

int vagus_job_cancel(struct vagus_job *job)
{
    if (vagus_job_id(job, connection_timeout()) < 0)
        return -1;

    json_t *answer = client_query(hub_socket(job->owner->hub),
                                  json_pack("{ss sI}", "op", "cancel", "job", (json_int_t)job->id),
                                  last_error());
    json_decref(answer);
    return answer ? 0 : -1;
}

char *vagus_job_read(struct vagus_job *job, enum vagus_stream stream, size_t *size)
{
    struct vagus_job *reader =
        vagus_job_id(job, connection_timeout()) < 0 ? NULL : create(job->owner, job->id);
    struct pack text = {0};

    if (!reader)
        return NULL;
    reader->sink = &text;
    reader->sink_stream = stream;

    bool is_whole = watch(reader, WATCH_SO_FAR) == 0 && vagus_job_wait(reader, VAGUS_FOREVER) >= 0;
    vagus_job_release(reader);
    pack_u8(&text, '\0');
    if (!is_whole || (text.failed && error_no_memory(last_error()) < 0)) {
        pack_release(&text);
        return NULL;
    }
    if (size)
        *size = text.size - 1;
    return (char *)text.data;
}
