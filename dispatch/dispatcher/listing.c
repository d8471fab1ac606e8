#include "dispatcher/listing.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "dispatcher/attempt.h"
#include "dispatcher/groups.h"
#include "dispatcher/why.h"

static json_t *rounded(double number)
{
    return json_of_number(round(number * 1000) / 1000);
}

static json_t *describe_resources(const struct resources *resources)
{
    json_t *all = json_object();

    for (size_t i = 0; i < resources->count; i++) {
        const struct resource *resource = &resources->all[i];

        json_object_set_new(
            all, resource->name,
            json_pack("{s:i, s:i}", "total", resource->total, "used", resource->used));
    }
    return all;
}

static json_t *list_jobs_on(const struct node *node)
{
    json_t *ids = json_array();

    for (const struct attempt *attempt = node->attempts; attempt; attempt = attempt->next) {
        json_int_t id = (json_int_t)attempt->job->id;
        size_t known = 0;

        while (known < json_array_size(ids) && json_integer_value(json_array_get(ids, known)) != id)
            known++;
        if (known == json_array_size(ids))
            json_append(&ids, json_integer(id));
    }
    return ids;
}

static json_t *describe_node(const struct node *node)
{
    const struct wire_hello *hello = &node->hello;
    struct policy_node load = node_for_policy(node);
    const char *reason, *state = node_state(node, &reason);
    const char *metrics = !load.fresh ? "none" : node->tunnelled ? "tunnelled" : "direct";
    double cores =
        load.fresh && load.usable_cores > 0 ? fmin(load.usable_cores, hello->cores) : hello->cores;
    double unreserved = (double)node_usable_memory(node) - (double)node->reserved_memory;

    /* clang-format off */
    return json_pack(
        "{s:s, s:s, s:o, s:i, s:i, s:o, s:o, s:o, s:o, s:s, s:o, s:I, s:I, s:o, s:b, s:o, s:o, s:o, "
        "s:o, s:o, s:b, s:o, s:o, s:o}",
        "name", node->name,
        "state", state,
        "reason", json_of_text(reason),
        "slots", hello->slots,
        "used", (int)load.busy_cpus,
        "weight", rounded(load.allowed && hello->slots > 0 ? weight_live(&load) : 0),
        "cores", rounded(cores),
        "foreign", rounded(load.fresh ? load.foreign_runnable : NAN),
        "speed", rounded(load.speed),
        "metrics", metrics,
        "link_use", rounded(load.fresh ? node->link_use : NAN),
        "memory", (json_int_t)hello->memory,
        "memory_reserved", (json_int_t)node->reserved_memory,
        "memory_free", json_of_number(fmax(unreserved, 0)),
        "memory_enforced", hello->memory_enforced,
        "resources", describe_resources(&node->resources),
        "jobs", list_jobs_on(node),
        "address", json_of_text(hello->address),
        "network", json_of_text(hello->network),
        "machine", json_of_text(hello->machine),
        "submit_host", node_is_submit_host(node),
        "user", json_of_text(hello->user[0] ? hello->user : NULL),
        "clock_skew", rounded(node->clock_skew),
        "connected", rounded(node->link ? clock_monotonic() - node->connected : NAN));
    /* clang-format on */
}

static int by_name(const void *a, const void *b)
{
    return strverscmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

json_t *listing_nodes(const struct dispatcher *dispatcher)
{
    struct node **nodes = calloc(nodes_count(dispatcher) + 1, sizeof(void *));
    size_t count = 0;

    if (!nodes)
        return NULL;
    NODES_EACH (node, dispatcher)
        if (node->listed || node->revoked)
            nodes[count++] = node;
    qsort(nodes, count, sizeof(void *), by_name);

    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_append(&list, describe_node(nodes[i]));
    free(nodes);
    return list;
}

static json_t *time_or_null(double time)
{
    return time > 0 ? rounded(time) : json_null();
}

static double mean_task_seconds(const struct job *job)
{
    double seconds = 0, attempts = 0;

    STINTS_EACH (stint, job) {
        seconds += stint->seconds;
        attempts += stint->succeeded + stint->failed;
    }
    return attempts > 0 ? seconds / attempts : NAN;
}

json_t *listing_job(const struct session *asker, const struct job *job)
{
    static const char *const kinds[] = {
        [JOB_RUN] = "run", [JOB_BATCH] = "batch", [JOB_EVERYWHERE] = "exec", [JOB_GANG] = "gang"};
    const struct tasks *tasks = &job->tasks;
    const char *command = job->spec.command[0] ? job->spec.command : job->name;
    struct error waits;

    /* clang-format off */
    return groups_amend_listing(job, json_pack(
        "{s:I, s:o, s:o, s:o, s:s, s:s, s:o, s:s, s:i, s:i, s:I, s:o, s:o, s:o, s:i, s:i, s:i, s:i, "
        "s:i, s:i, s:o, s:o}",
        "id", (json_int_t)job->id,
        "name", json_of_text(job->name),
        "user", json_of_text(job->user->name),
        "command", json_of_text(session_owns(asker, job) ? command : NULL),
        "kind", kinds[job->spec.kind],
        "state", job_state_name(job_state(job)),
        "reason", json_of_text(!job->attempts && why_waits(job, &waits) ? waits.text : job_reason(job)),
        "policy", policy_kind_name(job->needs.policy),
        "priority", job->spec.priority,
        "cpus", job->needs.slots,
        "memory", (json_int_t)job->needs.memory,
        "submitted", time_or_null(job->submitted),
        "started", time_or_null(job->started),
        "ended", time_or_null(job->ended),
        "tasks", tasks->count,
        "waiting", job_waiting(job),
        "running", job_running(job),
        "succeeded", tasks->succeeded,
        "failed", tasks->failed,
        "retried", tasks->record_count - tasks->succeeded - tasks->failed,
        "task_seconds", json_of_number(mean_task_seconds(job)),
        "seconds_left", rounded(job_seconds_left(job))));
    /* clang-format on */
}

json_t *listing_jobs(const struct session *asker, bool ended_too, const char *user, size_t limit)
{
    const struct job *oldest = asker->dispatcher->jobs.by_id;
    const struct job *job = oldest ? ELMT_FROM_HH(oldest->hh.tbl, oldest->hh.tbl->tail) : NULL;
    json_t *list = json_array();

    for (; job && list && json_array_size(list) < limit; job = job->hh.prev)
        if ((ended_too || !job->ended) && (!user[0] || strcmp(user, job->user->name) == 0))
            json_append(&list, listing_job(asker, job));
    return list;
}
