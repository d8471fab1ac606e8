#include <math.h>

#include "dispatcher/state/environment.h"
#include "dispatcher/workers/worker.h"

enum { MOST_UNRELEASED = 4096 };

static double timeout_of(const struct job *job)
{
    return isfinite(job_time_limit(job)) ? job_time_limit(job) : 0;
}

static void send_brief(struct workers *workers, struct worker *worker, const struct job *job)
{
    const struct environment *environment = job->environment;
    Pb__JobSpec *spec = job_spec(job, &workers->orders);

    if (!state_check(job->state, spec))
        return;
    if (environment)
        spec->environment = message_bytes(environment->variables, environment->size);
    spec->timeout = timeout_of(job);
    spec->n_after = spec->n_dependencies = 0;
    spec->notify = NULL;
    worker_send(worker, &(Pb__Brief){MESSAGE(brief), .job = job->id, .user = job->user->name,
                                     .output_quota = workers->settings.output_quota, .spec = spec});
    arena_reset(&workers->orders);
}

void orders_send_limits(struct worker *worker, const struct job *job)
{
    struct arena arena = {0};
    const Pb__JobSpec *spec = job_spec(job, &arena);

    if (state_check(job->state, spec))
        worker_send(worker, &(Pb__Limits){MESSAGE(limits), .token = job->token,
                                          .timeout = timeout_of(job), .cpu_time = spec->cpu_time,
                                          .memory = spec->memory, .cpus = spec->cpus});
    arena_release(&arena);
}

/* An allocation's script, and a step that names no size, have all that the allocation has on their
 * node. Returns that job, or NULL. */
static const struct job *pooled_job(const struct attempt *attempt)
{
    const struct attempt *lender = attempts_find(attempt->job->state, attempt->lender);

    if (attempt->job->terms.flags & JOB_ALLOCATION)
        return attempt->index == 0 ? attempt->job : NULL;
    return lender && attempt->job->terms.memory == 0 &&
                   job_uses_memory_of(attempt->job, lender->job)
               ? lender->job
               : NULL;
}

static uint64_t memory_limit(const struct attempt *attempt)
{
    const struct job *pool = pooled_job(attempt);

    if (!pool || !(pool->terms.flags & JOB_ALLOCATION))
        return pool ? pool->terms.memory : 0;
    return pool->terms.memory * tallies_find(&pool->tallies, attempt->node)->running;
}

/* Likewise for counted resources, with a step that runs in no slot. */
static void add_variables(const struct attempt *attempt, struct pack *variables)
{
    const struct attempt *lender = attempts_find(attempt->job->state, attempt->lender);
    const struct attempt *own = lender && attempt->borrowed == 0 ? lender : attempt;

    pack_raw(variables, attempt->variables, attempt->variables_size);
    if (!(own->job->terms.flags & JOB_ALLOCATION) || attempt_only_holds(attempt) ||
        own->job->needs->resources.count == 0)
        return;
    for (const struct attempt *each = attempt->node->attempts; each; each = each->next)
        if (each->job == own->job && each != own)
            resources_merge(variables, attempt_variables(each));
}

static void send_start(struct worker *worker, const struct attempt *attempt,
                       const Pb__Assigned *assigned)
{
    const struct job *job = attempt->job;
    struct pack variables = {0};

    add_variables(attempt, &variables);
    worker_send(
        worker,
        &(Pb__Start){MESSAGE(start), .token = job->token, .attempt = attempt->id,
                     .index = attempt->index, .number = attempt_task(attempt)->number,
                     .cpus = attempt->slots, .ahead = assigned->ahead,
                     .at_once =
                         attempt->lender || (!assigned->ahead && attempt->node->resized_tasks > 0),
                     .holds_only = attempt_only_holds(attempt), .memory = memory_limit(attempt),
                     .ordinal = tasks_count_attempts(&job->tasks, attempt->index) +
                                attempt_task(attempt)->copies,
                     .arguments = message_of_strings(tasks_arguments(&job->tasks, attempt->index)),
                     .command = assigned->command,
                     .variables = message_of_strings(string_list_of(&variables))});
    state_check(job->state, !variables.failed);
    pack_release(&variables);
}

static void send_abort(const struct attempt *attempt)
{
    if (attempt->stage != ATTEMPT_COLLECTING)
        worker_send(attempt->node->worker, &(Pb__Abort){MESSAGE(abort), .attempt = attempt->id});
}

static void send_forget(const struct job *job)
{
    TALLIES_EACH (tally, &job->tallies)
        if (tally_is_briefed(tally))
            worker_send(tally->node->worker, &(Pb__Forget){MESSAGE(forget), .token = job->token});
}

void orders_check_backlog(struct worker *worker)
{
    struct node *node = worker->node;
    const struct workers *workers = worker->all;
    bool backlogged = node->index < workers->unreleased.count &&
                      workers->unreleased.items[node->index] >= MOST_UNRELEASED;

    if (backlogged != node->backlogged)
        node_emit(node, &(Pb__Backlogged){MESSAGE(backlogged), .backlogged = backlogged});
}

static void send_release(void *context, uint64_t node, uint64_t attempt)
{
    struct workers *workers = context;
    struct worker *worker = workers->state->nodes.by_index.items[node]->worker;

    workers->unreleased.items[node]--;
    if (worker) {
        worker_send(worker, &(Pb__Release){MESSAGE(release), .attempt = attempt});
        orders_check_backlog(worker);
    }
}

void orders_release(struct workers *workers, struct node *node, uint64_t attempt)
{
    if (!state_check(workers->state, array_extend(&workers->unreleased, node->index + 1) == 0))
        return;
    workers->unreleased.items[node->index]++;
    store_after_commit(workers->store, send_release, workers, node->index, attempt);
}

void orders_hear(struct workers *workers, const struct change *change)
{
    const Pb__Event *event = change->event;
    const struct attempt *attempt = change->attempt;
    struct node *node = change->node;

    switch (event->kind_case) {
    case PB__EVENT__KIND_BRIEFED:
        send_brief(workers, node->worker, change->job);
        break;
    case PB__EVENT__KIND_ASSIGNED:
        if (!event->assigned->adopted)
            send_start(node->worker, attempt, event->assigned);
        break;
    case PB__EVENT__KIND_SIGNAL:
        worker_send(node->worker, &(Pb__Signal){MESSAGE(signal), .attempt = attempt->id,
                                                .signal = event->signal->signal});
        break;
    case PB__EVENT__KIND_EVICT:
        worker_send(node->worker, &(Pb__Evict){MESSAGE(evict), .attempt = attempt->id});
        break;
    case PB__EVENT__KIND_PAUSE:
        worker_send(node->worker, event->pause);
        break;
    case PB__EVENT__KIND_ABORT:
    case PB__EVENT__KIND_OUTPUT_DISCARDED:
        send_abort(attempt);
        break;
    case PB__EVENT__KIND_RECORD:
        /* If it has not finished, another copy of its task has overtaken it. */
        if (attempt && node->worker) {
            send_abort(attempt);
            orders_release(workers, node, attempt->id);
        }
        break;
    case PB__EVENT__KIND_MODIFIED:
        TALLIES_EACH (tally, &change->job->tallies)
            orders_send_limits(tally->node->worker, change->job);
        break;
    case PB__EVENT__KIND_JOB_ENDED:
        send_forget(change->job);
        break;
    case PB__EVENT__KIND_CLOSING:
        worker_send(node->worker, event->closing);
        break;
    case PB__EVENT__KIND_FORWARD:
        worker_send(node->worker, event->forward);
        break;
    case PB__EVENT__KIND_SET_ASIDE:
        if (event->set_aside->seconds > 0)
            log_warning("%s is set aside for %.0f s: it fails the jobs of several users",
                        node->name, event->set_aside->seconds);
        break;
    default:
        break;
    }
}
