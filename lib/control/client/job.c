#include "control/client/job.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"
#include "control/client/handover.h"
#include "control/client/results.h"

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
    bool staging; /* the present connection is not past the staged files */

    double patience;
    double deadline; /* for an ACCEPTED; infinite while all is well */
    bool lost;
    double retry_at, pause;

    int failure; /* an errno from client_wait, for client_next to return */
    struct error failure_text;
};

static int open_connection(struct client *client, struct error *error)
{
    if (connection_open(&client->connection, client->socket, error) < 0)
        return -1;
    client->watch_sent = client->cancel_sent = false;
    client->staging = !client->attached;
    if (client->attached) {
        pack_u64(connection_begin(&client->connection, CONTROL_ATTACH), client->job);
        connection_end(&client->connection);
    } else {
        handover_submit(&client->handover, &client->connection);
    }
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

static int copy_spec(struct client *client, const struct job_spec *spec, struct error *error)
{
    struct job_spec copy = *spec;
    struct pack packed = {0};

    while (copy.token == 0)
        if (getentropy(&copy.token, sizeof copy.token) < 0)
            return error_system(error, "cannot draw a random number");
    job_spec_pack(&packed, &copy);

    int status = packed.failed
                     ? error_no_memory(error)
                     : handover_set_spec(&client->handover, packed.data, packed.size, error);
    pack_release(&packed);
    return status;
}

struct client *client_submit(const char *socket, const struct job_spec *spec, struct error *error)
{
    struct client *client = create(socket, error);

    if (client && copy_spec(client, spec, error) == 0 && open_connection(client, error) == 0)
        return client;
    client_destroy(client);
    return NULL;
}

struct client *client_attach(const char *socket, uint64_t job, struct error *error)
{
    struct client *client = create(socket, error);

    if (!client)
        return NULL;
    client->job = job;
    client->attached = client->handover.closed = true;
    if (open_connection(client, error) == 0)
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

const struct job_spec *client_spec(const struct client *client)
{
    return &client->handover.spec;
}

/* Queues whatever the present connection has not carried yet, in the protocol's order. */
static int queue_frames(struct client *client, struct error *error)
{
    struct connection *connection = &client->connection;

    if (client->staging) {
        uint64_t before = client->handover.staged_offset;
        int status = handover_send_files(&client->handover, connection, error);

        if (!client->accepted && client->handover.staged_offset != before)
            client->deadline = clock_monotonic() + connection_timeout();
        if (status <= 0)
            return status;
        client->staging = false;
    }
    if (client->watching && !client->watch_sent) {
        struct pack *body = connection_begin(connection, CONTROL_WATCH);

        pack_u32(body, client->watch_flags);
        pack_u32(body, client->watch_task);
        results_resume(&client->results, body);
        connection_end(connection);
        client->watch_sent = true;
    }
    if (client->cancelled && !client->cancel_sent) {
        connection_begin(connection, CONTROL_CANCEL);
        connection_end(connection);
        client->cancel_sent = true;
    }
    if (!client->attached && !client->cancelled)
        handover_send_tasks(&client->handover, connection);
    return client->handover.failed ? error_no_memory(error) : 0;
}

void client_wait(struct client *client, struct pollfd *others, size_t count, double seconds)
{
    double now = clock_monotonic();

    if (client->connection.socket < 0 && now >= client->retry_at) {
        client->pause = fmin(2 * client->pause, longest_pause);
        client->retry_at = now + client->pause;
        open_connection(client, NULL);
    }
    if (client->connection.socket < 0)
        seconds = fmin(seconds, client->retry_at - now);
    else if (queue_frames(client, &client->failure_text) < 0)
        client->failure = errno;
    /* With all sent there is no POLLOUT to wait for, and yet more to send. */
    if (client->failure || (client->staging && connection_flush(&client->connection)))
        seconds = 0;
    connection_wait(&client->connection, others, count, fmin(seconds, client->deadline - now));
}

static int notice(struct client_event *event, const char *text)
{
    *event = (struct client_event){.type = CLIENT_NOTICE, .notice = text};
    return 1;
}

static int take_accepted(struct client *client, struct unpack *body, struct client_event *event,
                         struct error *error)
{
    bool was_lost = client->lost;

    client->job = unpack_u64(body);
    client->deadline = INFINITY;
    client->pause = first_pause;
    client->lost = false;
    if (client->accepted)
        return was_lost ? notice(event, "the dispatcher is back") : 0;
    client->accepted = true;
    event->type = CLIENT_ACCEPTED;
    if (!client->attached)
        return 1;

    size_t size;
    unpack_u32(body);
    unpack_u8(body);

    const uint8_t *spec = unpack_bytes(body, &size);
    return handover_set_spec(&client->handover, spec, size, error) < 0 ? -1 : 1;
}

static int take_refused(struct client *client, struct unpack *body, struct error *error)
{
    int code = (int)unpack_u32(body);
    const char *message = unpack_string(body);

    /* A worker that is still looking for its head. */
    if (client->accepted && code == EAGAIN) {
        client->connection.broken = code;
        return 0;
    }
    return error_set(error, code, "%s", message);
}

static int take_stored(struct client *client, struct unpack *body, struct client_event *event)
{
    handover_note_stored(&client->handover, unpack_u32(body));
    if (!unpack_u8(body) || client->attached)
        return 0;
    client->attached = true;
    event->type = CLIENT_STORED;
    return 1;
}

static int take_progress(struct unpack *body, struct client_event *event)
{
    event->type = CLIENT_PROGRESS;
    event->progress.tasks = unpack_u32(body);
    event->progress.running = unpack_u32(body);
    event->progress.succeeded = unpack_u32(body);
    event->progress.failed = unpack_u32(body);
    event->progress.input_closed = unpack_u8(body);
    event->progress.seconds_left = unpack_double(body);
    return 1;
}

static int take_ended(struct unpack *body, struct client_event *event)
{
    event->type = CLIENT_ENDED;
    event->end.state = unpack_u8(body);
    event->end.succeeded = unpack_u32(body);
    event->end.failed = unpack_u32(body);
    event->end.never_run = unpack_u32(body);
    event->end.why = unpack_string(body);
    return 1;
}

static int check_results(int status, struct error *error)
{
    return status < 0 ? error_system(error, "cannot read the job's results") : status;
}

static int take_frame(struct client *client, uint16_t type, struct unpack *body,
                      struct client_event *event, struct error *error)
{
    switch (type) {
    case CONTROL_ACCEPTED:
        return take_accepted(client, body, event, error);
    case CONTROL_REFUSED:
        return take_refused(client, body, error);
    case CONTROL_STORED:
        return take_stored(client, body, event);
    case CONTROL_RESULT:
        return check_results(results_take_result(&client->results, body), error);
    case CONTROL_OUTPUT:
        return check_results(results_take_output(&client->results, body, event), error);
    case CONTROL_PROGRESS:
        return take_progress(body, event);
    case CONTROL_NOTICE:
        return notice(event, unpack_string(body));
    case CONTROL_ENDED:
        return take_ended(body, event);
    default:
        *event = (struct client_event){.type = CLIENT_FRAME, .frame = {type, *body}};
        return 1;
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
        if (client->patience <= 0)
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
        uint16_t type;
        struct unpack body;

        if (client->results.started_over) {
            client->results.started_over = false;
            return notice(event, "a task whose output had come in part ran again, so its output "
                                 "starts over");
        }

        int status = check_results(results_next(&client->results, event), error);
        if (status != 0)
            return status;
        if (!connection_next(&client->connection, &type, &body))
            return check_connection(client, event, error);
        status = take_frame(client, type, &body, event, error);
        if (body.failed)
            return error_set(error, EPROTO, "the dispatcher sent a malformed frame");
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
