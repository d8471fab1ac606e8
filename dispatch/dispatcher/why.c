#include "dispatcher/why.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "dispatcher/attempt.h"
#include "dispatcher/fit.h"
#include "dispatcher/schedule.h"

enum { MOST_NODE_LINES = 32, LINE_SIZE = 1500 };

PRINTF_LIKE(2) static bool because(struct error *why, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
    return true;
}

PRINTF_LIKE(2) static void say(json_t **lines, const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    json_append(lines, json_of_text(line));
}

bool why_stuck(const struct job *job, struct error *why)
{
    const struct node *nearest = NULL;
    int nearness = -1;
    struct error obstacle;

    NODES_EACH (node, job->dispatcher) {
        if (!node->listed || node->hello.slots == 0)
            continue;
        if (fit_count(job, node, FIT_ONCE_CLEAR, NULL) > 0)
            return false;

        int rank = 2 * (fit_count(job, node, FIT_EVER, NULL) > 0) + node_takes_work(node);
        if (rank > nearness) {
            nearest = node;
            nearness = rank;
        }
    }
    if (!nearest)
        return because(why, "no node with slots has joined");
    fit_count(job, nearest, FIT_ONCE_CLEAR, &obstacle);
    return because(why, "no node can take a task now; as for %s, %.800s", nearest->name,
                   obstacle.text);
}

static bool why_blocked(const struct job *job, struct error *why)
{
    STRING_LIST_EACH (number, job->spec.after) {
        const struct job *earlier = jobs_find(job->dispatcher, strtoull(number, NULL, 10));

        if (earlier && !earlier->ended)
            return because(why, "it comes after job %s, which has not ended", number);
    }
    return false;
}

static bool why_behind(const struct job *job, struct error *why)
{
    const struct job *first = job;

    for (const struct job *other = job->dispatcher->jobs.unfinished; other; other = other->next)
        if (schedule_is_candidate(other) && schedule_precedes(other, first))
            first = other;
    if (first == job)
        return because(why, "every slot is taken, and it is first in line");
    if (first->user != job->user)
        return because(why, "every slot is taken, and it is the turn of %s, who has %zu in use",
                       first->user->name, first->user->share.slots);
    return because(why, "every slot is taken, and job %llu goes first%s",
                   (unsigned long long)first->id,
                   first->spec.priority > job->spec.priority ? ", by its priority" : "");
}

bool why_waits(const struct job *job, struct error *why)
{
    char text[POLICY_REASON_TEXT_SIZE];

    if (job->ended || job->stopped)
        return false;
    if (job->blocked && why_blocked(job, why))
        return true;
    if (!job->input_closed && (job_waiting(job) == 0 || job->spec.kind == JOB_GANG))
        return because(why, "more of its input is to come");
    if (job_waiting(job) == 0)
        return false;
    if (job_is_recovering(job))
        return because(why, "the head has restarted, and is hearing from its workers");
    if (job->spec.most_running > 0 && job->tasks.running >= job->spec.most_running)
        return because(why, "it may run only %u at once", job->spec.most_running);
    if (why_stuck(job, why))
        return true;
    if (job->dispatcher->nodes.free_slots == 0)
        return why_behind(job, why);
    if (job->spec.kind == JOB_GANG)
        return because(why, "it needs room for all %u tasks at once", job->tasks.count);
    return because(why, "%s", policy_reason_text(job->refusal, text));
}

const char *why_placed(const struct job *job, struct policy_reason reason,
                       char text[POLICY_REASON_TEXT_SIZE])
{
    return job->spec.kind == JOB_EVERYWHERE ? "the job runs once on every node"
                                            : policy_reason_text(reason, text);
}

static void say_share(json_t **lines, const struct job *job, const struct stint *stint)
{
    const struct sample *samples = (const struct sample *)stint->samples.data;
    size_t count = stint->samples.size / sizeof *samples;
    uint32_t ran = stint->succeeded + stint->failed;
    char weight[100] = "";

    if (count > 0 && samples[count - 1].foreign >= 0)
        snprintf(weight, sizeof weight, " Its last weight was %.2f, with %.1f foreign threads.",
                 samples[count - 1].weight, samples[count - 1].foreign);
    else if (count > 0)
        snprintf(weight, sizeof weight, " It had no metrics, so its weight was its capacity, %.2f.",
                 samples[count - 1].weight);
    if (job->ended)
        say(lines, "%s ran %u task%s.%s", stint->node->name, ran, ran == 1 ? "" : "s", weight);
    else
        say(lines, "%s has run %u task%s, and has %u now.%s", stint->node->name, ran,
            ran == 1 ? "" : "s", stint->running, weight);
}

static void say_nodes(json_t **lines, const struct job *job, bool shares)
{
    size_t most = json_array_size(*lines) + MOST_NODE_LINES;
    bool waits = !job->ended && !job->stopped && !job->blocked && job_waiting(job) > 0;
    struct error obstacle;

    NODES_EACH (node, job->dispatcher) {
        const struct stint *stint = stint_find(job, node);

        if (json_array_size(*lines) >= most) {
            say(lines, "There are more nodes; `vagus nodes` lists them.");
            return;
        }
        if (shares && stint && (stint->running > 0 || stint->seconds > 0))
            say_share(lines, job, stint);
        else if (stint && stint->why_unfit)
            say(lines, "%s is left out: %s.", node->name, stint->why_unfit);
        else if (waits && node->listed && fit_count(job, node, FIT_NOW, &obstacle) == 0)
            say(lines, "%s takes no task of it now: %s.", node->name, obstacle.text);
    }
}

json_t *why_job(const struct job *job)
{
    const char *reason = job_reason(job);
    json_t *lines = json_array();
    struct error why;

    say(&lines, "Job %llu %s %s%s%s.", (unsigned long long)job->id, job->ended ? "ended as" : "is",
        job_state_name(job_state(job)), reason[0] ? ": " : "", reason);
    say(&lines, "Of its %u task%s, %u succeeded, %u failed, %u run and %u %s. Its policy is %s.",
        job->tasks.count, job->tasks.count == 1 ? "" : "s", job->tasks.succeeded, job->tasks.failed,
        job_running(job), job_waiting(job), job->ended ? "never ran" : "wait",
        policy_kind_name(job->needs.policy));
    if (why_waits(job, &why))
        say(&lines, "It waits: %s.", why.text);
    say_nodes(&lines, job, true);
    return lines;
}

static void say_record(json_t **lines, const struct job *job, const struct record *record)
{
    char outcome[TASK_OUTCOME_TEXT_SIZE], placement[POLICY_REASON_TEXT_SIZE];
    uint32_t number = tasks_at(&job->tasks, record->index)->number;

    task_outcome_text(record->outcome, record->code, outcome);
    if (record->node == TASKS_NONE) {
        say(lines, "Task %u ended without running: %s.", number, outcome);
        return;
    }
    say(lines, "Task %u ran on %s: %s.", number, nodes_name(job->dispatcher, record->node),
        why_placed(job, record->reason, placement));
    say(lines, "It ended after %.2f s: %s.%s", record->seconds, outcome,
        record->standing == STANDING_RESULT ? "" : " That run does not count.");
}

static void say_records(json_t **lines, const struct job *job, uint32_t index)
{
    const struct tasks *tasks = &job->tasks;
    struct pack chain = {0};

    for (uint32_t at = tasks_at(tasks, index)->last_record; at != TASKS_NONE;
         at = tasks_record(tasks, at)->previous)
        pack_raw(&chain, &at, sizeof at);
    for (size_t i = chain.size / sizeof(uint32_t); i-- > 0;)
        say_record(lines, job, tasks_record(tasks, ((const uint32_t *)chain.data)[i]));
    pack_release(&chain);
}

json_t *why_task(const struct job *job, uint32_t index)
{
    const struct task *task = tasks_at(&job->tasks, index);
    char placement[POLICY_REASON_TEXT_SIZE];
    json_t *lines = json_array();
    struct error why;

    say_records(&lines, job, index);
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        if (attempt->index == index)
            say(&lines, "Task %u has been on %s for %.1f s: %s.%s", task->number,
                attempt->node->name, clock_monotonic() - attempt->since,
                why_placed(job, attempt->reason, placement),
                attempt->node->link ? "" : " The head has lost touch with that node.");
    if (task->done || task->copies > 0)
        return lines;
    if (why_waits(job, &why))
        say(&lines, "Task %u waits: %s.", task->number, why.text);
    else
        say(&lines, "Task %u will not run: %s.", task->number, job_reason(job));
    say_nodes(&lines, job, false);
    return lines;
}
