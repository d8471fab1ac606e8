#include "dispatcher/query.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/frame.h"
#include "control/control.h"
#include "dispatcher/details.h"
#include "dispatcher/events.h"
#include "dispatcher/faults.h"
#include "dispatcher/gang.h"
#include "dispatcher/lifecycle.h"
#include "dispatcher/listing.h"
#include "dispatcher/metrics.h"
#include "dispatcher/settle.h"
#include "dispatcher/store.h"
#include "dispatcher/why.h"
#include "dispatcher/workers.h"

enum { USUAL_JOBS = 200, USUAL_HISTORY = 2000, MOST_ATTEMPTS = 20000 };

struct query {
    struct session *session;
    struct dispatcher *dispatcher;
    json_t *request;
    struct error error; /* says "out of memory" unless a handler has failed otherwise */
};

static const json_t *parameter(const struct query *query, const char *name)
{
    const json_t *value = json_object_get(query->request, name);

    return json_is_null(value) ? NULL : value;
}

static double number(const struct query *query, const char *name, double otherwise)
{
    const json_t *value = parameter(query, name);

    return json_is_number(value) ? json_number_value(value) : otherwise;
}

static uint64_t whole(const struct query *query, const char *name, uint64_t otherwise,
                      uint64_t most)
{
    double value = number(query, name, (double)otherwise);

    return value < 0 ? 0 : value < (double)most ? (uint64_t)value : most;
}

static const char *text(const struct query *query, const char *name)
{
    const char *value = json_string_value(parameter(query, name));

    return value ? value : "";
}

static uint64_t job_id(const struct query *query)
{
    return whole(query, "job", 0, INT64_MAX);
}

/* Leaves TASKS_NONE if the query is about the whole job. */
static int find_task(struct query *query, const struct job *job, uint32_t *index)
{
    *index = TASKS_NONE;
    if (!job)
        return -1;
    if (!parameter(query, "task"))
        return 0;
    *index = job_look_up_task(job, (uint32_t)whole(query, "task", 0, UINT32_MAX), &query->error);
    return *index == TASKS_NONE ? -1 : 0;
}

static struct node *find_node(struct query *query)
{
    struct node *node = nodes_find(query->dispatcher, text(query, "node"));

    if (!node)
        error_set(&query->error, ENOENT, "there is no node %s; `vagus nodes` lists them",
                  text(query, "node"));
    return node;
}

static json_t *list_nodes(struct query *query)
{
    return listing_nodes(query->dispatcher);
}

static json_t *list_jobs(struct query *query)
{
    return listing_jobs(query->session, json_is_true(parameter(query, "all")), text(query, "user"),
                        whole(query, "limit", USUAL_JOBS, UINT32_MAX));
}

static json_t *show_job(struct query *query)
{
    const struct job *job = jobs_look_up(query->dispatcher, job_id(query), &query->error);

    return job ? details_of_job(query->session, job, whole(query, "tasks", 0, MOST_ATTEMPTS))
               : NULL;
}

static json_t *list_running(struct query *query)
{
    const struct job *job = NULL;

    if (parameter(query, "job") &&
        !(job = jobs_look_up(query->dispatcher, job_id(query), &query->error)))
        return NULL;
    return details_running(query->session, job);
}

static json_t *list_history(struct query *query)
{
    const struct node *node = nodes_find(query->dispatcher, text(query, "node"));

    if (!node)
        return json_array();
    return details_history(node, number(query, "from", 0), number(query, "to", INT64_MAX / 2.0),
                           whole(query, "limit", USUAL_HISTORY, MOST_ATTEMPTS));
}

static json_t *advise(struct query *query)
{
    return gang_advise(query->dispatcher, query->session->user,
                       (uint32_t)whole(query, "ranks", 0, UINT32_MAX), &query->error);
}

static json_t *explain(struct query *query)
{
    const struct job *job = jobs_look_up(query->dispatcher, job_id(query), &query->error);
    uint32_t index;

    if (find_task(query, job, &index) < 0)
        return NULL;
    return json_pack("{s:o}", "lines", index == TASKS_NONE ? why_job(job) : why_task(job, index));
}

static void cancel_task(struct job *job, uint32_t index)
{
    if (tasks_at(&job->tasks, index)->copies == 0)
        settle_without_attempt(job, index, TASK_CANCELLED);
    for (struct attempt *attempt = job->attempts; attempt;) {
        if (attempt->index != index || attempt->aborted) {
            attempt = attempt->job_next;
        } else {
            settle_abort(attempt);
            attempt = job->attempts;
        }
    }
}

static json_t *cancel(struct query *query)
{
    struct job *job = session_find_own_job(query->session, job_id(query), &query->error);
    uint32_t index;

    if (find_task(query, job, &index) < 0)
        return NULL;
    if (index == TASKS_NONE)
        lifecycle_stop(job, JOB_CANCELLED, true, "cancelled by %s", query->session->user);
    else if (!job->ended && !tasks_at(&job->tasks, index)->done)
        cancel_task(job, index);
    return json_object();
}

static json_t *send_signal(struct query *query)
{
    struct job *job = session_find_own_job(query->session, job_id(query), &query->error);
    uint32_t index, signal = (uint32_t)whole(query, "signal", SIGTERM, NSIG);
    int count = 0;

    if (find_task(query, job, &index) < 0)
        return NULL;
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        struct link *link = attempt->node->link;

        if (!link || attempt->state != ATTEMPT_RUNNING ||
            (index != TASKS_NONE && attempt->index != index))
            continue;

        attempt->node->send(
            attempt->node->link,
            &(Pb__Signal){MESSAGE(signal), .attempt = attempt->id, .signal = signal});
        count++;
    }
    return json_pack("{s:i}", "signalled", count);
}

static json_t *set_drained(struct query *query, bool drained)
{
    struct node *node = find_node(query);

    if (!node)
        return NULL;
    node->drained = drained;
    snprintf(node->why_drained, sizeof node->why_drained, "%s", text(query, "reason"));
    faults_forgive(node);
    event_node(node);
    return json_object();
}

static json_t *drain(struct query *query)
{
    return set_drained(query, true);
}

static json_t *resume(struct query *query)
{
    return set_drained(query, false);
}

static json_t *revoke_key(struct query *query)
{
    struct node *node = nodes_find_or_add(query->dispatcher, text(query, "node"), &query->error);

    if (!node)
        return NULL;
    node->revoked = !json_is_true(parameter(query, "undo"));
    if (node->revoked) {
        workers_disconnect(node, NODE_DROPPED, "its key was revoked");
        faults_lose_attempts(node, false);
    }
    node_changed(node);
    event_node(node);
    return json_object();
}

static json_t *publish(struct query *query)
{
    const json_t *list = parameter(query, "metrics");

    return metrics_publish(query->dispatcher->metrics, list, &query->error) < 0 ? NULL
                                                                                : json_object();
}

static const struct operation {
    const char *name;
    json_t *(*run)(struct query *query);
    enum trust needs;
    bool journalled;
} OPERATIONS[] = {
    {"nodes", list_nodes, TRUST_NONE, false},     {"jobs", list_jobs, TRUST_NONE, false},
    {"job", show_job, TRUST_NONE, false},         {"ps", list_running, TRUST_NONE, false},
    {"history", list_history, TRUST_NONE, false}, {"why", explain, TRUST_NONE, false},
    {"cancel", cancel, TRUST_NONE, true},         {"kill", send_signal, TRUST_NONE, false},
    {"drain", drain, TRUST_ADMIN, true},          {"resume", resume, TRUST_ADMIN, true},
    {"revoke", revoke_key, TRUST_ADMIN, true},    {"publish", publish, TRUST_USER, false},
    {"place", advise, TRUST_NONE, false},
};

static const struct operation *find_operation(struct query *query)
{
    const char *name = text(query, "op");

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

static void send_answer(struct session *session, uint32_t id, int code, const char *message,
                        const char *json)
{
    size_t left = strlen(json), most = session->send == message_send ? WIRE_CHUNK : left;

    do {
        size_t size = left < most ? left : most;

        session->send(session->link,
                      &(Pb__Answer){MESSAGE(answer), .id = id, .error = code, .text = message,
                                    .json = message_bytes(json, size), .more = size < left});
        json += size;
        left -= size;
    } while (left > 0);
}

static void confirm(struct dispatcher *dispatcher, uint64_t session_id, uint64_t query_id)
{
    struct session *session = sessions_find(dispatcher->sessions, session_id);

    if (session)
        send_answer(session, (uint32_t)query_id, 0, "", "{}");
}

void query_answer(struct session *session, const Pb__Query *message)
{
    struct store *store = session->dispatcher->store;
    uint32_t id = message->id;
    size_t size = message->json.len;
    const uint8_t *bytes = message->json.data;
    struct query query = {session,
                          session->dispatcher,
                          json_loadb((const char *)bytes, size, 0, NULL),
                          {"the head is out of memory"}};

    const struct operation *operation = find_operation(&query);
    json_t *answer = operation ? operation->run(&query) : NULL;
    int failure = errno;
    char *json = json_dumps(answer, JSON_COMPACT | JSON_REAL_PRECISION(15));
    if (!operation || !json) {
        send_answer(session, id, failure ? failure : ENOMEM, query.error.text, "");
    } else if (operation->journalled && !store_failure(store)) {
        store_after_commit(store, confirm, session->id, id);
        store_hurry(store);
    } else {
        send_answer(session, id, 0, "", json);
    }
    free(json);
    json_decref(answer);
    json_decref(query.request);
}
