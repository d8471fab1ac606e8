#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <utlist.h>

#include "base/json.h"
#include "control/client/hub.h"
#include "control/client/query.h"
#include "farm/pool/pool.h"

/* After so many, with no success anywhere, the fault is not the nodes'. */
enum { MOST_UNFIT_NODES = 8, KEPT_ERRORS = 600 };

/* The addresses come as an argument, since they may grow while the job runs. */
static const char COMMAND[] = "sh -c 'export " GATE_ADDRESSES_VARIABLE "=$0; exec \"$@\"'";

int pool_job_prepare(struct pool *pool, struct error *error)
{
    struct job_request *request = &pool->request;
    struct hub *probe = hub_create(pool->socket, false, error);

    hub_destroy(probe);
    if (!probe || !(pool->gate = gate_create(error)))
        return -1;
    if (pool_watch(pool, EPOLL_CTL_ADD, pool->gate->descriptor, SOURCE_GATE, 0) < 0)
        return error_system(error, "cannot listen for workers");
    pack_format(&request->environment, GATE_SECRET_VARIABLE "=%s", pool->gate->secret);
    request->spec.command = COMMAND;
    request->spec.flags |= JOB_LITERAL | JOB_LIVE | JOB_NO_RERUN | JOB_TIED;
    request->spec.most_running = 0; /* a worker that is on its way out still counts there */
    if (request->spec.retries > 0 || request->spec.flags & (JOB_AUTO | JOB_SPECULATE))
        return error_set(error, EINVAL,
                         "--auto, --retries and --speculate are not for a pool's workers");
    if (!request->spec.name)
        request->spec.name = basename((const char *)pool->command.data);
    return request_finish(request, error) < 0 ? -1
                                              : request_read_files(request, pool->socket, error);
}

static void forget(struct pool *pool, struct client **job)
{
    if (*job)
        pool_watch(pool, EPOLL_CTL_DEL, hub_descriptor(client_hub(*job), NULL), SOURCE_JOB, 0);
    client_destroy(*job);
    *job = NULL;
}

static int begin(struct pool *pool, int peer, struct error *error)
{
    pool->first_peer_of_job = peer;
    pool->job_has_worked = pool->is_full = false;
    pack_reset(&pool->unfit_nodes);
    if (!(pool->job = client_submit(pool->socket, &pool->request.spec, true, error)))
        return -1;
    client_watch(pool->job, 0, CONTROL_NONE);

    int descriptor = hub_descriptor(client_hub(pool->job), error);
    if (descriptor < 0)
        return -1;
    return pool_watch(pool, EPOLL_CTL_ADD, descriptor, SOURCE_JOB, 0) < 0
               ? error_system(error, "cannot watch the workers' job")
               : 0;
}

void pool_job_end(struct pool *pool, bool cancels)
{
    if (!pool->job)
        return;
    forget(pool, &pool->ending_job);
    pool->ending_job = pool->job;
    pool->job = NULL;
    if (cancels)
        client_cancel(pool->ending_job);
    else
        client_drop_waiting(pool->ending_job);
    client_wait(pool->ending_job, NULL, 0, 0);
    hub_rearm(client_hub(pool->ending_job), true);
}

void pool_job_release(struct pool *pool)
{
    forget(pool, &pool->ending_job);
    pack_release(&pool->unfit_nodes);
}

/* The job is of no more use. */
static void abandon(struct pool *pool, const char *why)
{
    struct pool_worker *worker, *following;

    DL_FOREACH_SAFE (pool->workers, worker, following)
        if (worker->peer >= pool->first_peer_of_job)
            pool_lose(pool, worker, why);
    pool_give_up(pool, why);
}

void pool_job_add(struct pool *pool, struct pool_worker *worker)
{
    struct pack arguments = {0};
    struct error error;

    worker->entrances = pool->gate->entrance_count;
    string_list_add(&arguments, pool->gate->addresses);
    pack_raw(&arguments, pool->command.data, pool->command.size);
    if ((!pool->job && begin(pool, worker->peer, &error) < 0) ||
        (arguments.failed && error_no_memory(&error) < 0) ||
        client_add_task(pool->job, (uint32_t)worker->peer, string_list_of(&arguments), &error) <
            0) {
        abandon(pool, error.text);
        forget(pool, &pool->job);
    } else {
        hub_rearm(client_hub(pool->job), true);
    }
    pack_release(&arguments);
}

/* ---- Workers that cannot start ---- */

/* Returns whether some node is left. */
static bool exclude_unfit(const struct pool *pool)
{
    json_t *nodes = json_array();

    STRING_LIST_EACH (node, string_list_of(&pool->request.excluded))
        json_append(&nodes, json_of_text(node));
    STRING_LIST_EACH (node, string_list_of(&pool->unfit_nodes))
        json_append(&nodes, json_of_text(node));

    json_t *answer =
        client_query(pool->socket,
                     json_pack("{ss sI so}", "op", "modify", "job",
                               (json_int_t)client_job_id(pool->job), "excluded", nodes),
                     NULL);
    bool is_left = answer || errno != ENODEV;
    json_decref(answer);
    return is_left;
}

static bool has_live_worker(const struct pool *pool)
{
    for (const struct pool_worker *worker = pool->workers; worker; worker = worker->next)
        if (worker->has_spoken && worker->peer >= pool->first_peer_of_job)
            return true;
    return false;
}

static void take_unfit_node(struct pool *pool, const char *node, const char *why)
{
    bool is_news = !string_list_has(string_list_of(&pool->unfit_nodes), node);

    if (is_news)
        string_list_add(&pool->unfit_nodes, node);

    bool is_hopeless = !exclude_unfit(pool) ||
                       (!pool->job_has_worked &&
                        string_list_count(string_list_of(&pool->unfit_nodes)) >= MOST_UNFIT_NODES);
    if (is_hopeless && !has_live_worker(pool)) {
        abandon(pool, why);
        pool_job_end(pool, false);
        return;
    }
    if (is_news)
        pool_output(pool, VAGUS_NOTICE, why, strlen(why));
    pool->is_full |= is_hopeless;
}

/* Its last line on standard error says most. */
static void explain_failed_start(const struct pool_worker *worker,
                                 const struct client_result *result, const char *outcome,
                                 struct error *why)
{
    const char *text = (const char *)worker->early_errors.data;
    size_t end = worker->early_errors.size, start;

    while (end > 0 && text[end - 1] == '\n')
        end--;
    for (start = end; start > 0 && text[start - 1] != '\n';)
        start--;
    if (start < end && result->outcome == TASK_EXITED)
        error_set(why, 0, "a worker cannot start on %s: %.*s", result->node, (int)(end - start),
                  text + start);
    else
        error_set(why, 0, "a worker cannot start on %s: %s", result->node,
                  result->why_unfit[0] ? result->why_unfit : outcome);
}

/* ---- The job's events ---- */

static void take_result(struct pool *pool, struct pool_worker *worker,
                        const struct client_result *result)
{
    char outcome[TASK_OUTCOME_TEXT_SIZE], memory[TASK_OUTCOME_TEXT_SIZE];
    struct error why;

    pool_drain(pool, worker);
    task_outcome_text(result->outcome, result->code, outcome);
    task_memory_text(result->outcome, result->peak_memory, pool->request.spec.memory, false,
                     memory);

    bool is_unfit = !worker->has_spoken && result->outcome <= TASK_NOT_STARTED && pool->job &&
                    worker->peer >= pool->first_peer_of_job &&
                    worker->entrances == pool->gate->entrance_count;
    if (is_unfit)
        explain_failed_start(worker, result, outcome, &why);
    else
        error_set(&why, 0, "%s%s%s", outcome, memory[0] ? ": " : "", memory);
    pool_lose(pool, worker, why.text);
    if (is_unfit)
        take_unfit_node(pool, result->node, why.text);
}

static void take_output(struct pool *pool, const struct client_output *output)
{
    struct pool_worker *worker = pool_find(pool, output->number);

    if (worker && !worker->has_spoken)
        pool_drain(pool, worker);
    if (output->stream == STREAM_OUTPUT || (worker ? worker->has_spoken : pool->job_has_worked)) {
        pool_output(pool, (int)output->stream, output->data, output->size);
    } else if (worker) {
        struct pack *kept = &worker->early_errors;

        pack_raw(kept, output->data, output->size);
        if (kept->size > KEPT_ERRORS) {
            memmove(kept->data, kept->data + kept->size - KEPT_ERRORS, KEPT_ERRORS);
            kept->size = KEPT_ERRORS;
        }
    }
}

/* Returns whether the job is over, and then says why. */
static bool take_event(struct pool *pool, const struct client *job,
                       const struct client_event *event, struct error *why)
{
    struct pool_worker *worker;

    if (event->type == CLIENT_OUTPUT)
        take_output(pool, &event->output);
    else if (event->type == CLIENT_RESULT && (worker = pool_find(pool, event->result->number)))
        take_result(pool, worker, event->result);
    else if (event->type == CLIENT_NOTICE && job == pool->job)
        pool_output(pool, VAGUS_NOTICE, event->notice, strlen(event->notice));
    else if (event->type == CLIENT_ENDED)
        error_set(why, 0, "the workers' job %" PRIu64 " has ended: %s", client_job_id(job),
                  event->end.why[0] ? event->end.why : job_state_name(event->end.state));
    return event->type == CLIENT_ENDED;
}

static void serve(struct pool *pool, struct client *job)
{
    struct client_event event;
    struct error why;
    int status;

    client_wait(job, NULL, 0, 0);
    while ((status = client_next(job, &event, &why)) > 0 && !take_event(pool, job, &event, &why))
        ;
    if (status == 0) {
        hub_rearm(client_hub(job), false);
    } else if (job == pool->job) {
        abandon(pool, why.text);
        forget(pool, &pool->job);
    } else {
        forget(pool, &pool->ending_job);
    }
}

void pool_job_serve(struct pool *pool)
{
    if (pool->ending_job)
        serve(pool, pool->ending_job);
    if (pool->job)
        serve(pool, pool->job);
}
