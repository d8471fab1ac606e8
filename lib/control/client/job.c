#include "control/client/job.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"
#include "control/client/courier.h"
#include "control/client/feed.h"
#include "control/client/handover.h"
#include "control/client/results.h"
#include "control/job/wrapping.h"

static const double first_pause = 0.02, longest_pause = 1;

struct client {
    char socket[PATH_MAX];
    struct connection connection;
    struct handover handover;
    struct results results;
    uint64_t job;
    bool attached; /* it has no input to hand over */
    bool accepted; /* ever */

    bool watching, watch_sent;
    uint32_t watch_flags, watch_task;
    bool cancelled, cancel_sent;
    struct feed *feed; /* or NULL */
    bool serves_files, serve_settled;
    bool staging; /* the present connection is not past the staged files */

    double patience;
    double deadline; /* for an Accepted; infinite while all is well */
    bool lost;
    double retry_at, pause;

    int failure; /* an errno from client_wait, for client_next to return */
    struct error failure_text;
    struct error notice;
};

static int open_connection(struct client *client, struct error *error)
{
    if (connection_open(&client->connection, client->socket, error) < 0)
        return -1;
    client->watch_sent = client->cancel_sent = client->serve_settled = false;
    if (client->feed)
        client->feed->asker = 0;
    client->staging = !client->attached;
    if (client->attached)
        connection_send(&client->connection, &(Pb__Attach){MESSAGE(attach), .job = client->job});
    else
        handover_submit(&client->handover, &client->connection);
    return 0;
}

static struct client *create(const char *socket, struct error *error)
{
    struct client *client = calloc(1, sizeof *client);

    if (!client) {
        error_no_memory(error);
        return NULL;
    }
    client->connection = CONNECTION_CLOSED;
    client->patience = INFINITY;
    client->pause = first_pause;
    client->deadline = clock_monotonic() + connection_timeout();
    if (file_path(client->socket, error, "%s", socket) == 0)
        return client;
    client_destroy(client);
    return NULL;
}

static int copy_spec(struct client *client, const Pb__JobSpec *spec, struct error *error)
{
    Pb__JobSpec copy = *spec;

    while (copy.token == 0)
        if (getentropy(&copy.token, sizeof copy.token) < 0)
            return error_system(error, "cannot draw a random number");
    return handover_set_spec(&client->handover, &copy, error);
}

struct client *client_submit(const char *socket, const Pb__JobSpec *spec, struct error *error)
{
    struct client *client = create(socket, error);

    if (client && copy_spec(client, spec, error) == 0 && open_connection(client, error) == 0)
        return client;
    client_destroy(client);
    return NULL;
}

struct client *client_attach(const char *socket, uint64_t job, bool expected, struct error *error)
{
    struct client *client = create(socket, error);

    if (!client)
        return NULL;
    client->job = job;
    client->attached = client->handover.closed = true;
    if (open_connection(client, error) == 0 || expected)
        return client;
    client_destroy(client);
    return NULL;
}

void client_destroy(struct client *client)
{
    if (!client)
        return;
    connection_close(&client->connection);
    handover_release(&client->handover);
    results_release(&client->results);
    free(client);
}

void client_set_patience(struct client *client, double seconds)
{
    client->patience = seconds;
}

void client_watch(struct client *client, uint32_t flags, uint32_t task)
{
    client->watching = true;
    client->watch_flags = flags;
    client->watch_task = task;
    client->results.without_output = flags & WATCH_NO_OUTPUT;
}

void client_set_feed(struct client *client, struct feed *feed)
{
    client->feed = feed;
    feed->asker = 0;
}

int client_add_task(struct client *client, uint32_t number, struct string_list arguments,
                    struct error *error)
{
    if (client->handover.closed)
        return error_set(error, EPIPE, "the job's input is closed");
    return handover_add_task(&client->handover, number, arguments, error);
}

bool client_wants_tasks(const struct client *client)
{
    return handover_has_room(&client->handover);
}

void client_close_input(struct client *client)
{
    client->handover.closed = true;
}

void client_cancel(struct client *client)
{
    client->cancelled = client->handover.closed = true;
}

uint64_t client_job_id(const struct client *client)
{
    return client->job;
}

const char *client_socket(const struct client *client)
{
    return client->socket;
}

const Pb__JobSpec *client_spec(const struct client *client)
{
    static const Pb__JobSpec unknown = PB__JOB_SPEC__INIT;

    return client->handover.spec ? client->handover.spec : &unknown;
}

static void offer_to_serve(struct client *client)
{
    if (client->serve_settled || !client->handover.spec || !client->watching ||
        client->watch_flags & WATCH_SO_FAR)
        return;
    client->serve_settled = true;
    client->serves_files = courier_can_serve(client->handover.spec);
    if (client->serves_files || client->feed)
        connection_send(&client->connection, &(Pb__Serve){MESSAGE(serve)});
}

/* Queues whatever the present connection has not carried yet, in the protocol's order. */
static int queue_frames(struct client *client, bool with_tasks, struct error *error)
{
    struct connection *connection = &client->connection;

    if (client->staging) {
        uint64_t before = client->handover.staged_file + client->handover.staged_offset;
        int status = handover_send_files(&client->handover, connection, error);

        if (!client->accepted &&
            client->handover.staged_file + client->handover.staged_offset != before)
            client->deadline = clock_monotonic() + connection_timeout();
        if (status <= 0)
            return status;
        client->staging = false;
    }
    if (client->watching && !client->watch_sent) {
        bool one_task = client->watch_task != CONTROL_NONE;
        Pb__Watch watch = {MESSAGE(watch), .flags = client->watch_flags, .one_task = one_task,
                           .number = one_task ? client->watch_task : 0};

        results_resume(&client->results, &watch);
        connection_send(connection, &watch);
        client->watch_sent = true;
    }
    offer_to_serve(client);
    if (client->feed)
        feed_answer(client->feed, connection);
    if (client->cancelled && !client->cancel_sent) {
        connection_send(connection, &(Pb__Cancel){MESSAGE(cancel)});
        client->cancel_sent = true;
    }
    if (with_tasks && !client->attached && !client->cancelled)
        handover_send_tasks(&client->handover, connection);
    return client->handover.failed ? error_no_memory(error) : 0;
}

static void wait_with_feed(struct client *client, struct pollfd *others, size_t count,
                           double seconds)
{
    struct pollfd all[CONNECTION_MAX_OTHERS] = {
        {client->feed ? feed_descriptor(client->feed, &seconds) : -1, POLLIN, 0}};

    for (size_t i = 0; i < count; i++)
        all[1 + i] = others[i];
    connection_wait(&client->connection, all, 1 + count, seconds);
    for (size_t i = 0; i < count; i++)
        others[i] = all[1 + i];
    if (all[0].revents)
        feed_read(client->feed);
}

void client_wait(struct client *client, struct pollfd *others, size_t count, double seconds)
{
    double now = clock_monotonic(), gathering = handover_gathering(&client->handover);

    if (gathering > 0)
        seconds = fmin(seconds, gathering);
    if (client->connection.socket < 0 && now >= client->retry_at) {
        client->pause = fmin(2 * client->pause, longest_pause);
        client->retry_at = now + client->pause;
        open_connection(client, NULL);
    }
    if (client->connection.socket < 0)
        seconds = fmin(seconds, client->retry_at - now);
    else if (queue_frames(client, gathering == 0, &client->failure_text) < 0)
        client->failure = errno;
    /* With all sent there is no POLLOUT to wait for, and yet more to send. */
    if (client->failure || (client->staging && connection_flush(&client->connection)))
        seconds = 0;
    wait_with_feed(client, others, count, fmin(seconds, client->deadline - now));
}

static int notice(struct client_event *event, const char *text)
{
    *event = (struct client_event){.type = CLIENT_NOTICE, .notice = text};
    return 1;
}

static int take_accepted(struct client *client, const Pb__Accepted *accepted,
                         struct client_event *event, struct error *error)
{
    bool was_lost = client->lost;

    client->job = accepted->job;
    client->deadline = INFINITY;
    client->pause = first_pause;
    client->lost = false;
    if (client->accepted)
        return was_lost ? notice(event, "the dispatcher is back") : 0;
    client->accepted = true;
    event->type = CLIENT_ACCEPTED;
    return client->attached && handover_set_spec(&client->handover, accepted->spec, error) < 0 ? -1
                                                                                               : 1;
}

static int take_refused(struct client *client, const Pb__Refused *refused, struct error *error)
{
    /* A dispatcher that has no room for another client now. The job goes on, so try again. */
    if (client->accepted && refused->error == EAGAIN) {
        client->connection.broken = EAGAIN;
        return 0;
    }
    return error_set(error, refused->error, "%s", refused->text);
}

static int take_stored(struct client *client, const Pb__Stored *stored, struct client_event *event)
{
    handover_note_stored(&client->handover, stored->tasks);
    if (!stored->input_closed || client->attached)
        return 0;
    client->attached = true;
    event->type = CLIENT_STORED;
    return 1;
}

static int take_progress(const Pb__Progress *progress, struct client_event *event)
{
    event->type = CLIENT_PROGRESS;
    event->progress = (struct client_progress){
        .tasks = progress->tasks,
        .running = progress->running,
        .succeeded = progress->succeeded,
        .failed = progress->failed,
        .input_closed = progress->input_closed,
        .seconds_left = progress->seconds_left,
    };
    return 1;
}

static int take_ended(const Pb__Ended *ended, struct client_event *event)
{
    event->type = CLIENT_ENDED;
    event->end = (struct client_end){
        .state = ended->state,
        .succeeded = ended->succeeded,
        .failed = ended->failed,
        .never_run = ended->never_run,
        .why = ended->why,
    };
    return 1;
}

static void take_request(struct client *client, const Pb__TaskRequest *request)
{
    if (request->what != REQUEST_STANDARD_INPUT)
        courier_answer(client_spec(client), client->job, request, &client->connection);
    else if (client->feed)
        feed_take_request(client->feed, request);
    else
        connection_send(
            &client->connection,
            &(Pb__TaskReply){MESSAGE(task_reply), .sender = request->sender, .end = true});
}

static int take_deliver(struct client *client, const Pb__Deliver *order, struct client_event *event)
{
    bool failed =
        client->serves_files && courier_deliver(client_spec(client), order, &client->notice) < 0;

    connection_send(&client->connection,
                    &(Pb__Delivered){MESSAGE(delivered), .attempt = order->attempt,
                                     .error = failed ? errno : 0});
    return failed ? notice(event, client->notice.text) : 0;
}

static int check_results(int status, struct error *error)
{
    return status < 0 ? error_system(error, "cannot read the job's results") : status;
}

static int take_frame(struct client *client, const Pb__Frame *frame, struct client_event *event,
                      struct error *error)
{
    switch (frame->kind_case) {
    case PB__FRAME__KIND_ACCEPTED:
        return take_accepted(client, frame->accepted, event, error);
    case PB__FRAME__KIND_REFUSED:
        return take_refused(client, frame->refused, error);
    case PB__FRAME__KIND_STORED:
        return take_stored(client, frame->stored, event);
    case PB__FRAME__KIND_RESULT:
        return check_results(results_take_result(&client->results, frame->result), error);
    case PB__FRAME__KIND_OUTPUT:
        return check_results(results_take_output(&client->results, frame->output, event), error);
    case PB__FRAME__KIND_PROGRESS:
        return take_progress(frame->progress, event);
    case PB__FRAME__KIND_NOTICE:
        return notice(event, frame->notice->text);
    case PB__FRAME__KIND_TASK_REQUEST:
        take_request(client, frame->task_request);
        return 0;
    case PB__FRAME__KIND_DELIVER:
        return take_deliver(client, frame->deliver, event);
    case PB__FRAME__KIND_ENDED:
        if (client->serves_files)
            courier_clear(client_spec(client));
        return take_ended(frame->ended, event);
    default:
        return 0;
    }
}

/* Called when every frame that has come is read. */
static int check_connection(struct client *client, struct client_event *event, struct error *error)
{
    struct connection *connection = &client->connection;

    if (client->cancelled && client->staging && !client->accepted) {
        *event = (struct client_event){CLIENT_ENDED, .end = {.state = JOB_CANCELLED, .why = ""}};
        return 1;
    }
    if (connection->broken) {
        if (client->patience <= 0 || connection->broken == EPROTO)
            return connection_unanswered(connection, client->socket, error);
        connection_close(connection);
        if (client->accepted && !client->lost) {
            client->lost = true;
            client->deadline = clock_monotonic() + client->patience;
            return notice(event, "lost the dispatcher; waiting for it to come back");
        }
    }
    if (isinf(client->deadline) || clock_monotonic() < client->deadline)
        return 0;
    if (client->lost)
        return error_set(error, ETIMEDOUT, "the dispatcher at %s did not come back within %g s",
                         client->socket, client->patience);
    return connection_unanswered(connection, client->socket, error);
}

int client_next(struct client *client, struct client_event *event, struct error *error)
{
    if (client->failure)
        return error_set(error, client->failure, "%s", client->failure_text.text);
    for (;;) {
        if (client->results.started_over) {
            client->results.started_over = false;
            return notice(event, "a task whose output had come in part ran again, so its output "
                                 "starts over");
        }

        int status = check_results(results_next(&client->results, event), error);
        if (status != 0)
            return status;

        const Pb__Frame *frame = connection_next_message(&client->connection);
        if (!frame)
            return check_connection(client, event, error);
        status = take_frame(client, frame, event, error);
        if (status != 0)
            return status;
    }
}

int client_await(struct client *client, struct client_event *event, struct error *error)
{
    int status;

    while ((status = client_next(client, event, error)) == 0)
        client_wait(client, NULL, 0, INFINITY);
    return status < 0 ? -1 : 0;
}
