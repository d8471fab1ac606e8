#include "http/request.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/loop.h"
#include "base/offload.h"
#include "http/server.h"

enum { MOST_OPEN = 256, MOST_BYTES_HELD = 256 << 20, MOST_VALUES = 4 << 20 };

/* These pass however much is held, so that /healthz outlives a scraper that has stopped reading. */
enum { SMALL_ANSWER = 64 << 10 };

#define UNREAD "too many answers wait to be read; try again"

static const double shared_seconds = 0.5;

struct requests {
    struct server *server;
    request_handler *handler;
    void *context;
    struct request *table;
    struct request *line; /* those of the table that wait to be opened */
    struct event *turn;
    struct offload *quick;
    struct offload *slow;
    struct event *expiry;
    size_t open;
    size_t values;     /* that open requests have claimed */
    size_t bytes_held; /* by answers that are shared or still being sent */
};

struct request {
    struct requests *requests; /* NULL once abandoned */
    struct pack key;           /* strings: the encoding, the path, then the parameters */
    size_t parameters_offset;
    bool takes_gzip;
    ARRAY(struct MHD_Connection *) waiting; /* suspended */

    size_t values;
    const struct renderer *renderer;
    void *data;
    struct reply reply;

    bool finished;
    struct MHD_Response *response;
    UT_hash_handle hh;
    struct request *prev, *next; /* in the line */
};

struct held_body {
    struct requests *requests;
    struct pack body;
};

static void request_free(struct request *request)
{
    if (request->response)
        MHD_destroy_response(request->response);
    pack_release(&request->reply.body);
    array_release(&request->waiting);
    pack_release(&request->key);
    free(request);
}

static void release_body(void *context)
{
    struct held_body *held = context;

    held->requests->bytes_held -= held->body.size;
    pack_release(&held->body);
    free(held);
}

static struct MHD_Response *respond(struct requests *requests, struct reply *reply)
{
    struct held_body *held = malloc(sizeof *held);

    if (!held)
        return NULL;
    *held = (struct held_body){requests, reply->body};
    reply->body = (struct pack){0};
    requests->bytes_held += held->body.size;

    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback_cls(
        held->body.size, held->body.data, release_body, held);
    if (!response) {
        release_body(held);
    } else if (reply_add_headers(reply, response) < 0) {
        MHD_destroy_response(response);
        response = NULL;
    }
    return response;
}

/* Without a response a connection asks again, and is closed. */
static void resume_waiting(struct request *request)
{
    ARRAY_EACH (connection, &request->waiting) {
        if (request->response)
            MHD_queue_response(*connection, request->reply.status, request->response);
        server_resume(request->requests->server, *connection);
    }
    array_release(&request->waiting);
}

static void finish(struct request *request)
{
    struct requests *requests = request->requests;

    if (!requests) {
        request_free(request);
        return;
    }
    if (request->reply.body.size > SMALL_ANSWER && requests->bytes_held >= MOST_BYTES_HELD)
        reply_set_error(&request->reply, MHD_HTTP_SERVICE_UNAVAILABLE, UNREAD);
    requests->open--;
    requests->values -= request->values;
    request->finished = true;
    request->response = respond(requests, &request->reply);
    resume_waiting(request);
    if (!evtimer_pending(requests->expiry, NULL))
        loop_after(requests->expiry, shared_seconds);
    if (requests->line)
        event_active(requests->turn, EV_TIMEOUT, 0);
}

int request_admit(struct request *request, size_t values, struct error *error)
{
    /* The largest grid must still get its answer, and leave room for others. */
    values = MIN(values, MOST_VALUES / 4);
    if (values > SMALL_ANSWER && request->requests->bytes_held >= MOST_BYTES_HELD)
        return error_set(error, EAGAIN, UNREAD);
    if (request->requests->values + values > MOST_VALUES)
        return error_set(error, EAGAIN, "too many large answers are being made; try again");
    request->requests->values += values;
    request->values += values;
    return 0;
}

static unsigned status_of(int code)
{
    switch (code) {
    case EINVAL:
        return MHD_HTTP_BAD_REQUEST;
    case EPERM:
    case EACCES:
        return MHD_HTTP_FORBIDDEN;
    case ENOENT:
    case ESRCH:
        return MHD_HTTP_NOT_FOUND;
    case EAGAIN:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

void request_fail(struct request *request, int code, const char *message)
{
    reply_set_error(&request->reply, status_of(code), message);
    finish(request);
}

static void render(void *context)
{
    struct request *request = context;
    struct reply *reply = &request->reply;
    struct error error;

    reply->status = MHD_HTTP_OK;
    if (request->renderer->render(request->data, reply, &error) < 0)
        reply_set_error(reply, status_of(errno), error.text);
    request->renderer->release(request->data);
    if (request->takes_gzip && !reply->body.failed)
        reply_compress(reply);
    if (reply->body.failed)
        reply_set_error(reply, status_of(ENOMEM), strerror(ENOMEM));
}

static void rendered(void *context, bool ran)
{
    struct request *request = context;

    if (ran) {
        finish(request);
    } else {
        request->renderer->release(request->data);
        request_fail(request, EAGAIN, "gmetad is stopping, or short of memory");
    }
}

void request_render(struct request *request, const struct renderer *renderer, void *data)
{
    struct requests *requests = request->requests;

    request->renderer = renderer;
    request->data = data;
    if (!requests || offload_submit(renderer->slow ? requests->slow : requests->quick, render,
                                    rendered, request) < 0)
        rendered(request, false);
}

static int render_json(void *answer, struct reply *reply, struct error *error)
{
    return reply_take_json(reply, json_incref(answer), error);
}

void release_json(void *answer)
{
    json_decref(answer);
}

void request_send_json(struct request *request, json_t *answer)
{
    static const struct renderer renderer = {.render = render_json, .release = release_json};

    request_render(request, &renderer, answer);
}

const char *request_path(const struct request *request)
{
    const char *encoding = (const char *)request->key.data;

    return encoding + strlen(encoding) + 1;
}

struct string_list request_parameters(const struct request *request)
{
    return (struct string_list){(const char *)request->key.data + request->parameters_offset,
                                request->key.size - request->parameters_offset};
}

static enum MHD_Result add_parameter(void *key, UNUSED enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    /* Forms and ganglia-web's links send what is not set as empty. */
    if (value && *value) {
        string_list_add(key, name);
        string_list_add(key, value);
    }
    return MHD_YES;
}

static struct request *request_read(struct MHD_Connection *connection, const char *path)
{
    struct request *request = calloc(1, sizeof *request);

    if (!request)
        return NULL;
    request->takes_gzip = client_takes_gzip(connection);
    string_list_add(&request->key, request->takes_gzip ? "gzip" : "identity");
    string_list_add(&request->key, path);
    request->parameters_offset = request->key.size;
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &request->key);
    if (request->key.failed) {
        request_free(request);
        return NULL;
    }
    return request;
}

static int wait_for_answer(struct request *request, struct MHD_Connection *connection)
{
    if (request->finished) {
        bool queued = request->response &&
                      MHD_queue_response(connection, request->reply.status, request->response);
        return queued ? 0 : -1;
    }
    if (array_push(&request->waiting, connection) < 0)
        return -1;
    MHD_suspend_connection(connection);
    return 0;
}

static void forget(struct requests *requests, struct request *request)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only the last one frees the table
    HASH_DEL(requests->table, request);
    request_free(request);
}

/* A refusal is not kept for latecomers: its cause may be gone already. */
static struct request *find_shared(struct requests *requests, const struct pack *key)
{
    struct request *same;

    HASH_FIND(hh, requests->table, key->data, key->size, same);
    if (!same || !same->finished || same->reply.status == MHD_HTTP_OK)
        return same;
    forget(requests, same);
    return NULL;
}

static struct request *open_next(struct requests *requests)
{
    struct request *request = requests->line;

    DL_DELETE(requests->line, request);
    requests->open++;
    return request;
}

static void serve_line(struct requests *requests)
{
    struct error error;

    while (requests->line && requests->open < MOST_OPEN) {
        struct request *request = open_next(requests);

        if (requests->handler(requests->context, request, &error) < 0)
            request_fail(request, errno, error.text);
    }
}

static void take_turn(UNUSED evutil_socket_t socket, UNUSED short events, void *requests)
{
    serve_line(requests);
}

int requests_answer(struct requests *requests, struct MHD_Connection *connection, const char *path)
{
    struct request *request = request_read(connection, path);

    if (!request)
        return -1;
    struct request *same = find_shared(requests, &request->key);
    if (same) {
        request_free(request);
        return wait_for_answer(same, connection);
    }
    HASH_ADD_KEYPTR(hh, requests->table, request->key.data, request->key.size, request);
    if (HASH_ADD_FAILED(request)) {
        request_free(request);
        return -1;
    }
    request->requests = requests;
    DL_APPEND(requests->line, request);
    if (requests->line == request)
        serve_line(requests);
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only an abandoned request frees itself
    return wait_for_answer(request, connection);
}

void requests_forget(struct requests *requests)
{
    struct request *request, *next;

    HASH_ITER (hh, requests->table, request, next)
        if (request->finished)
            forget(requests, request);
}

static void expire(UNUSED evutil_socket_t socket, UNUSED short events, void *requests)
{
    requests_forget(requests);
}

struct requests *requests_create(struct event_base *base, struct server *server,
                                 request_handler *handler, void *context)
{
    struct requests *requests = calloc(1, sizeof *requests);

    if (!requests)
        return NULL;
    requests->server = server;
    requests->handler = handler;
    requests->context = context;
    requests->turn = evtimer_new(base, take_turn, requests);
    requests->quick = offload_create(base, 1);
    requests->slow = offload_create(base, 1);
    requests->expiry = evtimer_new(base, expire, requests);
    if (!requests->turn || !requests->quick || !requests->slow || !requests->expiry) {
        requests_abandon(requests);
        requests_destroy(requests);
        return NULL;
    }
    return requests;
}

void requests_abandon(struct requests *requests)
{
    struct request *request, *next;

    if (!requests)
        return;
    while (requests->line)
        request_fail(open_next(requests), EAGAIN, "gmetad is stopping");
    offload_destroy(requests->quick);
    offload_destroy(requests->slow);
    request = requests->table;
    HASH_CLEAR(hh, requests->table);
    for (; request; request = next) {
        next = request->hh.next;
        resume_waiting(request);
        /* An unfinished one waits for gmetad, and frees itself when that answers. */
        request->requests = NULL;
        if (request->finished)
            request_free(request);
    }
}

void requests_destroy(struct requests *requests)
{
    if (!requests)
        return;
    loop_free_event(requests->turn);
    loop_free_event(requests->expiry);
    free(requests);
}
