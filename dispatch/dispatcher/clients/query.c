#include "dispatcher/clients/query.h"

#include <errno.h>
#include <event2/event.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/loop.h"

enum { ANSWER_PART_SIZE = 1 << 20 };

static const struct operation {
    const char *name;
    query_handler *run;
    enum trust needs;
    enum { NO_JOB, MAY_NAME_JOB, NAMES_JOB } job;
    bool journalled; /* it is answered once its change is durable */
} OPERATIONS[] = {
    {"nodes", list_nodes, TRUST_NONE, NO_JOB, false},
    {"users", list_users, TRUST_NONE, NO_JOB, false},
    {"jobs", list_jobs, TRUST_NONE, NO_JOB, false},
    {"job", show_job, TRUST_NONE, NAMES_JOB, false},
    {"tasks", list_tasks, TRUST_NONE, NAMES_JOB, false},
    {"attempts", list_attempts, TRUST_NONE, NAMES_JOB, false},
    {"stays", list_stays, TRUST_NONE, NO_JOB, false},
    {"ps", list_running, TRUST_NONE, MAY_NAME_JOB, false},
    {"history", list_history, TRUST_NONE, NO_JOB, false},
    {"usage", report_usage, TRUST_NONE, NO_JOB, false},
    {"place", list_places, TRUST_NONE, NO_JOB, false},
    {"why", explain, TRUST_NONE, NAMES_JOB, false},
    {"cancel", cancel, TRUST_NONE, MAY_NAME_JOB, true},
    {"hold", hold_job, TRUST_NONE, NAMES_JOB, true},
    {"release", release_job, TRUST_NONE, NAMES_JOB, true},
    {"modify", modify_job, TRUST_NONE, NAMES_JOB, true},
    {"kill", send_signal, TRUST_NONE, NAMES_JOB, false},
    {"discard", discard_output, TRUST_NONE, NAMES_JOB, false},
    {"may-stage", check_staged, TRUST_NONE, NO_JOB, false},
    {"publish", publish, TRUST_USER, NO_JOB, false},
    {"drain", drain, TRUST_ADMIN, NO_JOB, true},
    {"resume", resume, TRUST_ADMIN, NO_JOB, true},
    {"revoke", revoke_key, TRUST_ADMIN, NO_JOB, true},
    {"dismiss", dismiss, TRUST_ADMIN, NO_JOB, true},
    {"token", add_token, TRUST_ADMIN, NO_JOB, true},
    {"pools", list_pools, TRUST_NONE, NO_JOB, false},
    {"pool-add", add_pool, TRUST_ADMIN, NO_JOB, true},
    {"pool-remove", remove_pool, TRUST_ADMIN, NO_JOB, true},
    {"cap", set_caps, TRUST_ADMIN, NO_JOB, true},
};

/* ---- Parameters ---- */

const json_t *query_parameter(const struct query *query, const char *name)
{
    const json_t *value = json_object_get(query->request, name);

    return json_is_null(value) ? NULL : value;
}

double query_number(const struct query *query, const char *name, double otherwise)
{
    const json_t *value = query_parameter(query, name);

    return json_is_number(value) ? json_number_value(value) : otherwise;
}

uint64_t query_whole(const struct query *query, const char *name, uint64_t otherwise, uint64_t most)
{
    double value = query_number(query, name, (double)otherwise);

    return value < 0 ? 0 : value < (double)most ? (uint64_t)value : most;
}

const char *query_text(const struct query *query, const char *name)
{
    return text_of(json_string_value(query_parameter(query, name)));
}

bool query_flag(const struct query *query, const char *name)
{
    return json_is_true(query_parameter(query, name));
}

int query_find_task(struct query *query, uint32_t *index)
{
    *index = TASKS_NONE;
    if (!query_parameter(query, "task"))
        return 0;
    *index = job_look_up_task(query->job, (uint32_t)query_whole(query, "task", 0, UINT32_MAX),
                              &query->error);
    return *index == TASKS_NONE ? -1 : 0;
}

json_t *json_rounded(double number)
{
    return json_of_number(round(number * 1000) / 1000);
}

/* ---- Answering ---- */

void query_destroy(struct query *query)
{
    if (!query)
        return;
    query->session->query = NULL;
    archive_release(query->clients->store, query->job);
    json_decref(query->request);
    json_decref(query->answer);
    loop_free_event(query->timer);
    arena_release(&query->arena);
    array_release(&query->jobs);
    array_release(&query->rows);
    array_release(&query->counted);
    usage_report_clear(&query->usage);
    stays_release(&query->stays);
    free(query);
}

static void send_json(const struct query *query, const char *json)
{
    const struct session *session = query->session;
    size_t left = strlen(json);

    /* Version 1 has no answers in parts. */
    size_t most = session->send == message_send ? ANSWER_PART_SIZE : left;
    for (size_t size; left > 0; json += size, left -= size) {
        size = left < most ? left : most;
        session_send(session,
                     &(Pb__Answer){MESSAGE(answer), .id = query->id,
                                   .json = message_bytes(json, size), .more = size < left});
    }
}

/* Takes over the answer, which is NULL after a failure. */
static void finish(struct query *query, json_t *answer, int failure)
{
    struct session *session = query->session;
    char *json = json_dumps(answer, JSON_COMPACT | JSON_REAL_PRECISION(15));

    if (json)
        send_json(query, json);
    else
        session_send(session,
                     &(Pb__Answer){MESSAGE(answer), .id = query->id,
                                   .error = failure ? failure : ENOMEM, .text = query->error.text});
    free(json);
    json_decref(answer);
    query_destroy(query);
    if (session->waiting)
        session_resume(session);
}

static void on_durable(void *context, uint64_t first UNUSED, uint64_t second UNUSED)
{
    struct query *query = context;

    finish(query, json_incref(query->answer), 0);
}

static void run(struct query *query, query_handler *handler)
{
    struct store *store = query->clients->store;

    query->then = NULL;
    json_t *answer = handler(query);
    if (query->then)
        return;
    if (!answer || !query->operation->journalled || store_failure(store)) {
        finish(query, answer, errno);
        return;
    }
    query->answer = answer;
    session_wait(query->session);
    store_after_commit(store, on_durable, query, 0, 0);
    store_hurry(store);
}

/* ---- Waiting ---- */

json_t *query_wait(struct query *query, query_handler *then)
{
    query->then = then;
    session_wait(query->session);
    return NULL;
}

void query_continue(void *context, const struct error *failure)
{
    struct query *query = context;

    if (failure) {
        query->error = *failure;
        finish(query, NULL, EIO);
    } else {
        run(query, query->then);
    }
}

json_t *query_read_history(struct query *query, void (*reader)(struct sql *sql, void *query),
                           query_handler *then)
{
    archive_read(query->clients->store, reader, query_continue, query);
    return query_wait(query, then);
}

static void on_turn(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct query *query = context;

    store_advance(query->state);
    query_continue(query, NULL);
}

json_t *query_yield(struct query *query, query_handler *then)
{
    if (!query->timer && !(query->timer = evtimer_new(query->clients->base, on_turn, query)))
        return NULL;
    loop_after(query->timer, 0);
    return query_wait(query, then);
}

/* ---- Starting ---- */

static uint64_t job_id(const struct query *query)
{
    return query_whole(query, "job", 0, INT64_MAX);
}

static json_t *run_on_job(struct query *query)
{
    query->job = archive_find(query->clients->store, job_id(query));
    if (!query->job) {
        session_no_such_job(query->session, job_id(query), &query->error);
        return NULL;
    }
    archive_hold(query->job);
    return query->operation->run(query);
}

static const struct operation *find_operation(struct query *query)
{
    const char *name = query_text(query, "op");

    for (size_t i = 0; i < sizeof OPERATIONS / sizeof *OPERATIONS; i++) {
        if (strcmp(name, OPERATIONS[i].name) != 0)
            continue;
        if (query->session->trust >= OPERATIONS[i].needs)
            return &OPERATIONS[i];
        error_set(&query->error, EACCES, "%s is for %s", name,
                  OPERATIONS[i].needs == TRUST_ADMIN
                      ? "root and the user who runs the dispatcher, on the head"
                      : "users on the head or a submit host");
        return NULL;
    }
    error_set(&query->error, EINVAL, "the dispatcher knows no query \"%s\"", name);
    return NULL;
}

static json_t *start(struct query *query)
{
    const struct operation *operation = query->operation = find_operation(query);
    struct store *store = query->clients->store;

    if (!operation)
        return NULL;
    if (operation->job == NO_JOB ||
        (operation->job == MAY_NAME_JOB && !query_parameter(query, "job")))
        return operation->run(query);
    if (archive_find(store, job_id(query)))
        return run_on_job(query);
    archive_recall(store, job_id(query), query_continue, query);
    return query_wait(query, run_on_job);
}

void query_take(struct session *session, const Pb__Query *message)
{
    struct query *query = session->query = malloc(sizeof *query);

    if (!query) {
        session_refuse(session, ENOMEM, "the head is out of memory");
        return;
    }
    *query = (struct query){
        .session = session,
        .clients = session->clients,
        .state = session->clients->state,
        .id = message->id,
        .request = json_loadb((const char *)message->json.data, message->json.len, 0, NULL),
        .error = {"the head is out of memory"}};
    run(query, start);
}
