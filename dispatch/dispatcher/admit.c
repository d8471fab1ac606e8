#include "dispatcher/admit.h"

#include <errno.h>

#include "base/clock.h"
#include "base/link.h"
#include "dispatcher/events.h"
#include "dispatcher/faults.h"
#include "dispatcher/fit.h"
#include "dispatcher/metrics.h"
#include "dispatcher/restore.h"
#include "dispatcher/settle.h"
#include "dispatcher/workers.h"

static const double ALIVE_SECONDS = 3;

int admit_check(const struct dispatcher *dispatcher, const char *name,
                const struct wire_hello *hello, struct error *error)
{
    const struct node *node = nodes_find(dispatcher, name);

    if (hello->version > WIRE_VERSION)
        return error_set(error, EPROTO, "the node is newer than the head; upgrade the head first");
    if (node && node->revoked)
        return error_set(error, EACCES, "the key of %s is revoked", name);
    if (node && node->link && !hello->probe && node->hello.instance != hello->instance &&
        clock_monotonic() - node->heard < ALIVE_SECONDS)
        return error_set(error, EBUSY, "a node named %s has joined from %s; take another --name",
                         name, node->peer);
    return 0;
}

struct node *admit_declare(struct dispatcher *dispatcher, const char *name,
                           const struct wire_hello *hello, struct error *error)
{
    struct node *node = nodes_find_or_add(dispatcher, name, error);

    if (!node)
        return NULL;
    workers_disconnect(node, NODE_DROPPED, "it has connected anew");
    /* An attempt from the journal may be this worker's, even if the worker's HELLO was lost. */
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        if (!attempt->unconfirmed && node->hello.instance != hello->instance)
            settle_lost(attempt, true);
    }
    if (node_declare(node, hello, error) < 0)
        return NULL;
    node->clock_skew = hello->clock - clock_wall();
    return node;
}

/* For one whose start was never journalled. */
static struct attempt *adopt(struct job *job, struct node *node, const struct wire_start *start)
{
    if (!job || job->ended || !job->restored || start->index >= job->tasks.count ||
        start->attempt > job->dispatcher->last_attempt ||
        tasks_at(&job->tasks, start->index)->done ||
        tasks_at(&job->tasks, start->index)->copies >= MOST_COPIES ||
        tasks_has_record(&job->tasks, start->index, start->attempt) ||
        fit_count(job, node, FIT_EVER, NULL) == 0)
        return NULL;

    struct attempt *attempt = attempt_create(job, node, start);
    job->started_earlier = true;
    if (attempt)
        event_attempt_started(attempt);
    return attempt;
}

/* So that the policy counts it, and learns from its length. */
static void tell_policy(struct attempt *attempt)
{
    struct job *job = attempt->job;
    struct policy_pick pick = {.node = attempt->node->index, .tasks = 1};

    if (attempt->holding && !attempt->run && job_is_movable(job) && fit_update_policy(job) == 0)
        attempt->run = policy_start(job->policy, &pick, attempt, attempt->since);
}

static void resume(struct attempt *attempt, const Pb__Started *started)
{
    attempt->node->send(attempt->node->link,
                        &(Pb__Resume){MESSAGE(resume), .attempt = attempt->id,
                                      .output_received = attempt->received[0],
                                      .errors_received = attempt->received[1]});
    attempt->held = true;
    attempt->unconfirmed = false;
    attempt->aborted |= attempt->job->aborting;
    attempt_note_start(attempt, started->pid, started->age);
    tell_policy(attempt);
    if (attempt->aborted)
        attempt->node->send(attempt->node->link,
                            &(Pb__Abort){MESSAGE(abort), .attempt = attempt->id});
}

static void take_held(struct node *node, const Pb__Held *held)
{
    if (!held->start || !wire_started_is_sound(held->started))
        return;

    struct job *job = jobs_find_token(node->dispatcher, held->start->token);
    struct wire_start start = {.attempt = held->start->attempt,
                               .index = held->start->index,
                               .cpus = held->start->cpus,
                               .variables = message_strings(held->start->variables)};
    struct attempt *attempt = attempts_find(node->dispatcher, start.attempt);
    if (!attempt)
        attempt = adopt(job, node, &start);
    if (attempt && attempt->node == node)
        resume(attempt, held->started);
    else
        settle_disown(node, start.attempt);
}

void admit_connect(struct node *node, const Pb__Hello *hello)
{
    node->listed = true;
    node->connection++;
    node->connected = node->heard = clock_monotonic();
    node->tunnelled = false;
    node_changed(node);
    event_node(node);
    metrics_note_node(node);

    for (size_t i = 0; i < hello->n_held; i++)
        take_held(node, hello->held[i]);
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        if (attempt->held)
            attempt->held = false;
        else if (attempt->state == ATTEMPT_SENT && job_is_movable(attempt->job))
            settle_unstarted(attempt);
        else
            settle_lost(attempt, false);
    }
    restore_check_workers(node->dispatcher);
}
