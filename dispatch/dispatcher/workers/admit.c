#include <errno.h>
#include <math.h>

#include "control/control.h"
#include "dispatcher/state/settle.h"
#include "dispatcher/workers/worker.h"
#include "wire/tunnels.h"

static const double ALIVE_SECONDS = 3;

/* Fails with EBUSY if it should try again later. */
static int check(const struct worker *worker, const Pb__Hello *hello, struct error *error)
{
    const struct state *state = worker->all->state;
    const struct node *node = nodes_find(state, worker->name);
    struct resources resources;

    if (hello->version > WIRE_VERSION)
        return error_set(error, EPROTO, "the node is newer than the head; upgrade the head first");
    if (!wire_info_is_sound(hello->info) || !isfinite(hello->time))
        return error_set(error, EPROTO, "what the node declares is out of range");
    if (node && node->revoked)
        return error_set(error, EACCES, "the key of %s is revoked", node->name);
    if (node && node->worker && !hello->probe && node->info->instance != hello->info->instance &&
        state->now - node->worker->heard < ALIVE_SECONDS)
        return error_set(error, EBUSY, "a node named %s has joined from %s; take another --name",
                         node->name, node->peer);
    return resources_parse(&resources, hello->info->resources, hello->info->n_resources, error);
}

void admit_refuse(struct worker *worker, int code, const char *why)
{
    worker_send(worker, &(Pb__Refused){MESSAGE(refused), .error = code, .text = why});
    link_finish(worker->link, why);
    log_complain(&worker->all->refusals, "refused %s at %s: %s", worker->name, worker->peer, why);
}

/* An attempt from the journal may be the new worker's, even if the journal has lost its Hello. */
static void bury_predecessor(struct node *node, const Pb__NodeInfo *info)
{
    worker_disconnect(node, NODE_DROPPED, "it has connected anew");
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        if (!attempt->unconfirmed && node->info->instance != info->instance)
            settle_lost(attempt, true);
    }
}

/* For one whose start a crash has kept from the journal. */
static struct attempt *adopt(struct worker *worker, const Pb__Start *start)
{
    struct state *state = worker->all->state;
    struct job *job = jobs_find_token(state, start->token);

    if (job && job_is_restored(job) && start->attempt <= state->last_attempt &&
        worker->all->settings.could_run(job, worker->node))
        state_emit(state, job, worker->node, start->attempt,
                   &(Pb__Assigned){MESSAGE(assigned), .index = start->index, .slots = start->cpus,
                                   .variables = start->variables, .adopted = true});
    return attempts_find(state, start->attempt);
}

static void take_held(struct worker *worker, const Pb__Held *held)
{
    if (!held->start || !wire_started_is_sound(held->started))
        return;

    uint64_t id = held->start->attempt;
    struct attempt *attempt = attempts_find(worker->all->state, id);
    if (!attempt)
        attempt = adopt(worker, held->start);
    if (!attempt || attempt->node != worker->node) {
        worker_send(worker, &(Pb__Abort){MESSAGE(abort), .attempt = id});
        orders_release(worker->all, worker->node, id);
        return;
    }

    attempt->held_on = worker->node->connection;
    attempt_emit(attempt, held->started);
    if (job_is_modified(attempt->job))
        orders_send_limits(worker, attempt->job);
    worker_send(worker, &(Pb__Resume){MESSAGE(resume), .attempt = id,
                                      .output_received = attempt->received[STREAM_OUTPUT],
                                      .errors_received = attempt->received[STREAM_ERRORS]});
    if (attempt->aborted || attempt->output_failure)
        worker_send(worker, &(Pb__Abort){MESSAGE(abort), .attempt = id});
    else if (attempt->evicted)
        worker_send(worker, &(Pb__Evict){MESSAGE(evict), .attempt = id});
}

/* After a restart, the journal may lack the news that it started. */
static bool surely_never_ran(const struct attempt *attempt)
{
    return attempt->stage < ATTEMPT_RUNNING && job_is_movable(attempt->job) &&
           !(attempt->unconfirmed && attempt->job->terms.flags & JOB_NO_RERUN);
}

static void square_attempts(struct worker *worker, const Pb__Hello *hello)
{
    struct node *node = worker->node;

    for (size_t i = 0; i < hello->n_held; i++)
        take_held(worker, hello->held[i]);
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        if (attempt->held_on == node->connection)
            continue;
        if (surely_never_ran(attempt))
            settle_unstarted(attempt);
        else
            settle_lost(attempt, false);
    }
}

Pb__Welcome admit_welcome(const struct workers *workers)
{
    return (Pb__Welcome){MESSAGE(welcome), .cluster = workers->settings.cluster,
                         .metrics_channel = workers->settings.metrics_channel,
                         .term = lease_term(workers->settings.lease)};
}

static bool is_of_head(const struct worker *worker, const Pb__Hello *hello)
{
    uint8_t proof[KEY_SIZE];

    if (hello->head_proof.len != KEY_SIZE)
        return false;
    key_prove_head(worker->all->settings.key, worker->name, proof);
    return CRYPTO_memcmp(proof, hello->head_proof.data, KEY_SIZE) == 0;
}

void admit(struct worker *worker, const Pb__Hello *hello)
{
    struct workers *workers = worker->all;
    Pb__Welcome welcome = admit_welcome(workers);
    struct node *node = NULL;
    struct error error;

    if (check(worker, hello, &error) < 0 ||
        (!hello->probe && !(node = nodes_find_or_add(workers->state, worker->name, &error)))) {
        admit_refuse(worker, errno, error.text);
        return;
    }
    if (!node) {
        worker_send(worker, &welcome);
        link_finish(worker->link, "probed");
        return;
    }

    bury_predecessor(node, hello->info);
    worker->tunnels = tunnels_create(workers->base, worker->link, worker->send);
    if (!worker->tunnels ||
        !node_emit(node,
                   &(Pb__NodeJoined){MESSAGE(node_joined), .info = hello->info,
                                     .peer = worker->peer, .of_head = is_of_head(worker, hello),
                                     .clock_skew = hello->time - workers->state->time})) {
        admit_refuse(worker, EBUSY, "the head is out of memory");
        return;
    }
    worker->node = node;
    worker->heard = workers->state->now;
    node->worker = worker;
    if (hello->foreign_gpus)
        node_emit(node, hello->foreign_gpus);
    worker_send(worker, &welcome);
    heads_tell(worker);
    if (node->info->yield_seconds > 0)
        worker_send(worker, &(Pb__Pause){MESSAGE(pause), .paused = node->paused});
    square_attempts(worker, hello);
    orders_check_backlog(worker);
    metrics_note_node(workers->metrics, node);
}
