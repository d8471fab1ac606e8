#include "dispatcher/attempt.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/link.h"
#include "dispatcher/briefing.h"
#include "dispatcher/events.h"

struct attempt *attempts_find(const struct dispatcher *dispatcher, uint64_t id)
{
    struct attempt *attempt;

    HASH_FIND(hh, dispatcher->attempts, &id, sizeof id, attempt);
    return attempt;
}

static void set_holding(struct attempt *attempt, bool holding)
{
    struct node *node = attempt->node;
    struct job *job = attempt->job;
    int sign = holding ? 1 : -1;

    if (attempt->holding == holding)
        return;
    attempt->holding = holding;
    node->used_slots += sign * (int)attempt->slots;
    node->reserved_memory += sign * (int64_t)(attempt->slots > 0 ? job->needs.memory : 0);
    node->suspects += sign * attempt->suspect;
    resources_mark(&node->resources, string_list_of(&attempt->variables), holding);
    job->share.slots += sign * (int64_t)attempt->slots;
    job->user->share.slots += sign * (int64_t)attempt->slots;
    attempt->stint->running += sign;
    node_changed(node);
}

static void set_ahead(struct attempt *attempt, bool ahead)
{
    attempt->job->sent_ahead += ahead - attempt->ahead;
    attempt->ahead = ahead;
}

struct attempt *attempt_create(struct job *job, struct node *node, const struct wire_start *start)
{
    struct stint *stint = stint_find_or_add(job, node);
    struct attempt *attempt = stint ? malloc(sizeof *attempt) : NULL;

    if (!attempt)
        return NULL;
    *attempt =
        (struct attempt){.id = start->attempt,
                         .job = job,
                         .node = node,
                         .stint = stint,
                         .index = start->index,
                         .slots = start->cpus > 0 ? job->needs.slots : 0,
                         .suspect = tasks_at(&job->tasks, start->index)->deaths >= SUSPECT_DEATHS,
                         .start = clock_wall(),
                         .since = clock_monotonic()};
    pack_raw(&attempt->variables, start->variables.bytes, start->variables.size);
    if (!attempt->variables.failed)
        HASH_ADD(hh, job->dispatcher->attempts, id, sizeof attempt->id, attempt);
    if (HASH_ADD_FAILED(attempt)) {
        pack_release(&attempt->variables);
        free(attempt);
        return NULL;
    }
    DL_APPEND(node->attempts, attempt);
    DL_APPEND2(job->attempts, attempt, job_prev, job_next);
    tasks_add_copy(&job->tasks, attempt->index);
    set_holding(attempt, true);
    if (!job->started)
        job->started = attempt->start;
    return attempt;
}

static void send_start(const struct attempt *attempt, const struct wire_start *start)
{
    briefing_give(attempt->stint);
    attempt->node->send(attempt->node->link,
                        &(Pb__Start){MESSAGE(start), .token = attempt->job->spec.token,
                                     .attempt = start->attempt, .index = start->index,
                                     .number = start->number, .cpus = start->cpus,
                                     .ahead = start->ahead, .command = start->command,
                                     .arguments = message_of_strings(start->arguments),
                                     .variables = message_of_strings(start->variables)});
}

struct attempt *attempt_start(struct job *job, struct node *node, const struct attempt_order *order)
{
    unsigned slots = order->without_slot ? 0 : job->needs.slots;
    struct pack variables = {0};

    pack_raw(&variables, order->variables.bytes, order->variables.size);
    for (size_t i = 0; slots > 0 && i < job->needs.resource_count; i++) {
        const struct need *need = &job->needs.resources[i];

        resources_choose(resources_find(&node->resources, need->name), need->count, &variables);
    }

    struct wire_start start = {.attempt = ++job->dispatcher->last_attempt,
                               .index = order->index,
                               .number = tasks_at(&job->tasks, order->index)->number,
                               .cpus = slots,
                               .ahead = slots > 0 && node->used_slots + slots > node->hello.slots,
                               .arguments = tasks_arguments(&job->tasks, order->index),
                               .command = order->command,
                               .variables = string_list_of(&variables)};
    struct attempt *attempt = variables.failed ? NULL : attempt_create(job, node, &start);
    if (attempt) {
        attempt->reason = order->reason;
        set_ahead(attempt, start.ahead);
        send_start(attempt, &start);
        if (attempt->stint->samples.size == 0)
            stint_sample(attempt->stint);
        /* Other starts are journalled if they last, which spares short tasks an event. */
        if (!job_is_movable(job) || job->spec.flags & (JOB_LIVE | JOB_NO_RERUN))
            event_attempt_started(attempt);
    }
    pack_release(&variables);
    return attempt;
}

void attempt_note_start(struct attempt *attempt, uint32_t pid, double age)
{
    if (attempt->state == ATTEMPT_SENT)
        attempt->state = ATTEMPT_RUNNING;
    set_ahead(attempt, false);
    attempt->pid = pid;
    attempt->start = clock_wall() - age;
    attempt->since = clock_monotonic() - age;
}

void attempt_vacate(struct attempt *attempt)
{
    set_ahead(attempt, false);
    set_holding(attempt, false);
}

void attempt_destroy(struct attempt *attempt)
{
    struct job *job = attempt->job;

    if (attempt->run)
        policy_lose(job->policy, attempt->run);
    attempt_vacate(attempt);
    tasks_drop_copy(&job->tasks, attempt->index);
    DL_DELETE(attempt->node->attempts, attempt);
    DL_DELETE2(job->attempts, attempt, job_prev, job_next);
    HASH_DEL(job->dispatcher->attempts, attempt);
    pack_release(&attempt->variables);
    free(attempt);
}

void attempts_release(struct dispatcher *dispatcher)
{
    for (struct attempt *attempt = dispatcher->attempts, *following; attempt; attempt = following) {
        following = attempt->hh.next;
        attempt_destroy(attempt);
    }
}
