#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

#include "control/client/courier.h"
#include "control/client/feed.h"
#include "control/client/internal.h"
#include "control/job/wrapping.h"

static int copy_spec(struct client *client, const Pb__JobSpec *spec, struct error *error)
{
    Pb__JobSpec copy = *spec;

    while (copy.token == 0)
        if (getentropy(&copy.token, sizeof copy.token) < 0)
            return error_system(error, "cannot draw a random number");
    return handover_set_spec(&client->handover, &copy, error);
}

/* To submit `spec`; or if that is NULL, to attach to the job in `start`. */
static struct client *create(struct hub *hub, const struct client *start, const Pb__JobSpec *spec,
                             struct error *error)
{
    struct client *client = malloc(sizeof *client);

    if (!client) {
        error_no_memory(error);
        return NULL;
    }
    *client = *start;
    client->attached = client->handover.closed = !spec;
    if ((!spec || copy_spec(client, spec, error) == 0) && hub_add(hub, client, error) == 0)
        return client;
    client_destroy(client);
    return NULL;
}

struct client *hub_submit(struct hub *hub, const Pb__JobSpec *spec, void *owner,
                          struct error *error)
{
    return create(hub, &(struct client){.channel = ++hub->last_channel, .owner = owner}, spec,
                  error);
}

struct client *hub_attach(struct hub *hub, uint64_t job, void *owner, struct error *error)
{
    return create(hub, &(struct client){.channel = ++hub->last_channel, .owner = owner, .job = job},
                  NULL, error);
}

/* Takes over the hub, which may be the NULL of a failure. */
static struct client *create_alone(struct hub *hub, uint64_t job, const Pb__JobSpec *spec,
                                   struct error *error)
{
    struct client *client = hub ? create(hub, &(struct client){.job = job}, spec, error) : NULL;

    if (!client)
        hub_destroy(hub);
    return client;
}

struct client *client_submit(const char *socket, const Pb__JobSpec *spec, bool expected,
                             struct error *error)
{
    return create_alone(hub_create(socket, expected, error), 0, spec, error);
}

struct client *client_attach(const char *socket, uint64_t job, bool expected, struct error *error)
{
    return create_alone(hub_create(socket, expected, error), job, NULL, error);
}

void client_destroy(struct client *client)
{
    if (!client)
        return;
    if (client->hub)
        hub_remove(client);
    if (client->channel == 0)
        hub_destroy(client->hub);
    handover_release(&client->handover);
    results_release(&client->results);
    free(client);
}

void *client_owner(const struct client *client)
{
    return client->owner;
}

struct hub *client_hub(const struct client *client)
{
    return client->hub;
}

void client_set_patience(struct client *client, double seconds)
{
    client->hub->patience = seconds;
}

void client_watch(struct client *client, uint32_t flags, uint32_t task)
{
    client->watching = true;
    client->watch_flags = flags;
    client->watch_task = task;
    client->results.without_output = flags & WATCH_NO_OUTPUT;
    hub_queue(client);
}

void client_set_feed(struct client *client, struct feed *feed)
{
    client->feed = feed;
    feed->asker = 0;
    hub_queue(client);
}

int client_add_task(struct client *client, uint32_t number, struct string_list arguments,
                    struct error *error)
{
    if (client->handover.closed)
        return error_set(error, EPIPE, "the job's input is closed");
    hub_queue(client);
    return handover_add_task(&client->handover, number, arguments, error);
}

bool client_wants_tasks(const struct client *client)
{
    return handover_has_room(&client->handover);
}

void client_close_input(struct client *client)
{
    client->handover.closed = true;
    hub_queue(client);
}

void client_drop_waiting(struct client *client)
{
    client->handover.drops_waiting = true;
    client_close_input(client);
}

void client_cancel(struct client *client)
{
    client->cancelled = true;
    client_close_input(client);
}

uint64_t client_job_id(const struct client *client)
{
    return client->job;
}

const char *client_socket(const struct client *client)
{
    return client->hub->socket;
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
        connection_send(hub_connection_for(client), &(Pb__Serve){MESSAGE(serve)});
}

void client_note_new_connection(struct client *client)
{
    client->staging = client->watch_sent = client->cancel_sent = client->serve_settled = false;
    if (client->feed)
        client->feed->asker = 0;
}

static void introduce(struct client *client, struct connection *connection)
{
    client->introduction = INTRODUCTION_SENT;
    client->staging = !client->attached;
    if (client->attached)
        connection_send(connection, &(Pb__Attach){MESSAGE(attach), .job = client->job});
    else
        handover_submit(&client->handover, connection);
}

static int send_files(struct client *client, struct error *error)
{
    struct handover *handover = &client->handover;
    struct hub *hub = client->hub;
    uint64_t before = handover->staged_file + handover->staged_offset;
    int status = handover_send_files(handover, &hub->connection, error);

    if (!hub->lost && handover->staged_file + handover->staged_offset != before)
        hub->deadline = INFINITY; /* its time starts anew */
    client->staging = status <= 0;
    return status < 0 ? -1 : 0;
}

int client_send_frames(struct client *client, double *seconds, struct error *error)
{
    struct connection *connection = hub_connection_for(client);
    double gathering = handover_gathering(&client->handover);

    if (client->introduction == INTRODUCTION_DUE)
        introduce(client, connection);
    if (client->staging && send_files(client, error) < 0)
        return -1;
    if (client->staging)
        return 1;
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
    if (gathering > 0)
        *seconds = fmin(*seconds, gathering);
    else if (!client->attached && !client->cancelled)
        handover_send_tasks(&client->handover, connection);
    return client->handover.failed ? error_no_memory(error) : gathering > 0 || client->feed;
}

void client_wait(struct client *client, struct pollfd *others, size_t count, double seconds)
{
    hub_wait(client->hub, others, count, seconds);
}

static int take_accepted(struct client *client, const Pb__Accepted *accepted,
                         struct client_event *event, struct error *error)
{
    client->job = accepted->job;
    if (client->accepted)
        return 0;
    client->accepted = true;
    event->type = CLIENT_ACCEPTED;
    if (!client->attached)
        return 1;
    hub_queue(client); /* only the description tells whether to offer to serve */
    return handover_set_spec(&client->handover, accepted->spec, error) < 0 ? -1 : 1;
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
        courier_answer(client_spec(client), client->job, request, hub_connection_for(client));
    else if (client->feed)
        feed_take_request(client->feed, request);
    else
        connection_send(
            hub_connection_for(client),
            &(Pb__TaskReply){MESSAGE(task_reply), .sender = request->sender, .end = true});
}

static int take_deliver(struct client *client, const Pb__Deliver *order, struct client_event *event)
{
    bool failed = client->serves_files &&
                  courier_deliver(client_spec(client), order, &client->hub->notice) < 0;

    connection_send(hub_connection_for(client),
                    &(Pb__Delivered){MESSAGE(delivered), .attempt = order->attempt,
                                     .error = failed ? errno : 0});
    return failed ? client_notice(event, client->hub->notice.text) : 0;
}

static int check_results(int status, struct error *error)
{
    return status < 0 ? error_system(error, "cannot read the job's results") : status;
}

int client_take_frame(struct client *client, const Pb__Frame *frame, struct client_event *event,
                      struct error *error)
{
    switch (frame->kind_case) {
    case PB__FRAME__KIND_ACCEPTED:
        return take_accepted(client, frame->accepted, event, error);
    case PB__FRAME__KIND_REFUSED:
        return error_set(error, frame->refused->error, "%s", frame->refused->text);
    case PB__FRAME__KIND_STORED:
        return take_stored(client, frame->stored, event);
    case PB__FRAME__KIND_RESULT:
        return check_results(results_take_result(&client->results, frame->result), error);
    case PB__FRAME__KIND_OUTPUT:
        return check_results(results_take_output(&client->results, frame->output, event), error);
    case PB__FRAME__KIND_PROGRESS:
        return take_progress(frame->progress, event);
    case PB__FRAME__KIND_NOTICE:
        return client_notice(event, frame->notice->text);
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

int client_take_pending(struct client *client, struct client_event *event, struct error *error)
{
    if (!client->results.started_over)
        return check_results(results_next(&client->results, event), error);
    client->results.started_over = false;
    return client_notice(
        event, "a task whose output had come in part ran again, so its output starts over");
}

int client_next(struct client *client, struct client_event *event, struct error *error)
{
    struct client *whose;
    int status = hub_next(client->hub, &whose, event, error);

    /* The dispatcher creates the job only once all its files have arrived, so until then there is
     * nothing to cancel. */
    if (status == 0 && client->cancelled && client->staging && !client->accepted) {
        *event = (struct client_event){CLIENT_ENDED, .end = {.state = JOB_CANCELLED, .why = ""}};
        return 1;
    }
    return status;
}

int client_await(struct client *client, struct client_event *event, struct error *error)
{
    int status;

    while ((status = client_next(client, event, error)) == 0)
        client_wait(client, NULL, 0, INFINITY);
    return status < 0 ? -1 : 0;
}
