/* Answers about nodes and users, and the plan's own. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"
#include "dispatcher/plan/why.h"

/* ---- Nodes ---- */

static json_t *describe_resources(const struct resources *resources)
{
    json_t *all = json_object();

    for (size_t i = 0; i < resources->count; i++) {
        const struct resource *resource = &resources->all[i];
        json_t *counts = json_pack("{s:i, s:i}", "total", resource->total, "used", resource->used);

        if (resource->withheld > 0)
            json_object_set_new(counts, "foreign", json_integer(resource->withheld));
        json_object_set_new(all, resource->name, counts);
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

static json_t *describe_node(const struct clients *clients, const struct node *node)
{
    const Pb__NodeInfo *info = node->info;
    struct policy_node view = plan_view_of(node);
    const char *reason, *state = node_state(node, &reason);
    const char *metrics = !view.fresh ? "none" : node->tunnelled ? "tunnelled" : "direct";
    double cores =
        view.fresh && view.usable_cores > 0 ? fmin(view.usable_cores, info->cores) : info->cores;
    double unreserved = (double)node_usable_memory(node) - (double)node->reserved_memory;
    double connected = node_is_connected(node) ? node->state->now - node->connected : NAN;

    /* clang-format off */
    return json_pack(
        "{s:s, s:s, s:o, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:o, s:I, s:I, s:o, s:b, s:o, s:o, s:o, "
        "s:o, s:o, s:o, s:b, s:o, s:o, s:o, s:o}",
        "name", node->name,
        "state", state,
        "reason", json_of_text(reason),
        "slots", info->slots,
        "used", json_of_number(ceil(view.busy_cpus)),
        "used_exact", json_of_number(view.busy_cpus),
        "weight", json_rounded(view.allowed && info->slots > 0 ? weight_live(&view) : 0),
        "cores", json_rounded(cores),
        "foreign", json_rounded(view.fresh ? view.foreign_runnable : NAN),
        "speed", json_rounded(view.speed),
        "metrics", metrics,
        "link_use", json_rounded(view.fresh ? node->load.link_use : NAN),
        "memory", (json_int_t)info->memory,
        "memory_reserved", (json_int_t)node->reserved_memory,
        "memory_free", json_of_number(fmax(unreserved, 0)),
        "memory_enforced", info->memory_enforced,
        "resources", describe_resources(&node->resources),
        "labels", list_texts(info->labels, info->n_labels),
        "jobs", list_jobs_on(node),
        "address", json_of_text(info->address),
        "network", json_of_text(info->network),
        "machine", json_of_text(info->machine),
        "submit_host", clients_is_submit_host(clients, node),
        "user", json_of_text(info->user[0] ? info->user : NULL),
        "clock_skew", json_rounded(node->clock_skew),
        "seconds_left", json_rounded(node->ends > 0 ? fmax(node->ends - node->state->now, 0) : NAN),
        "connected", json_rounded(connected));
    /* clang-format on */
}

static int by_node_name(const void *a, const void *b)
{
    return strverscmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

json_t *list_nodes(struct query *query)
{
    ARRAY(struct node *) nodes = {0};

    if (array_reserve(&nodes, query->state->nodes.by_index.count) < 0)
        return NULL;
    NODES_EACH (node, query->state)
        if (node->listed || node->revoked)
            (void)array_push(&nodes, node);
    array_sort(&nodes, by_node_name);

    json_t *list = json_array();
    ARRAY_EACH (node, &nodes)
        json_append(&list, describe_node(query->clients, *node));
    array_release(&nodes);
    return list;
}

/* ---- Users ---- */

static json_t *describe_cap(uint64_t cap)
{
    return cap == CAP_NONE ? json_null() : json_integer((json_int_t)cap);
}

static json_t *describe_caps(struct caps caps)
{
    return json_pack("{s:o, s:o, s:o, s:o}", "slots", describe_cap(caps.slots), "jobs",
                     describe_cap(caps.jobs), "output", describe_cap(caps.output), "time",
                     describe_cap(caps.seconds));
}

static bool is_worth_listing(const struct user *user)
{
    return user->jobs.count > 0 || user->archived_output > 0 || user_recent(user) > 0 ||
           caps_are_set(user->caps);
}

json_t *list_users(struct query *query)
{
    json_t *list =
        json_pack("[{s:n, s:o}]", "name", "caps", describe_caps(user_caps(query->state, NULL)));

    USERS_EACH (user, query->state)
        if (is_worth_listing(user))
            json_append(&list, json_pack("{s:o, s:o, s:o, s:o, s:I, s:I, s:o}", "name",
                                         json_of_text(user->name), "slots",
                                         json_of_number(ceil(user->slots)), "slots_exact",
                                         json_of_number(user->slots), "recent",
                                         json_of_number(user_recent(user)), "jobs",
                                         (json_int_t)user->unfinished, "output",
                                         (json_int_t)user_output(user), "caps",
                                         describe_caps(user_caps(query->state, user))));
    return list;
}

/* ---- The plan's answers ---- */

json_t *list_places(struct query *query)
{
    struct user *user = users_find_or_add(query->state, query->session->user);
    uint32_t ranks = (uint32_t)query_whole(query, "ranks", 0, UINT32_MAX);
    gang_shares shares = {0};
    json_t *list =
        user && plan_advise(user, ranks, &shares, &query->error) == 0 ? json_array() : NULL;

    for (size_t i = 0; list && i < shares.count; i++) {
        const struct gang_share *share = &shares.items[i];
        json_append(&list,
                    json_pack("{ss so si}", "name", share->node->name, "address",
                              json_of_text(share->node->info->address), "ranks", share->tasks));
    }
    array_release(&shares);
    return list;
}

json_t *explain(struct query *query)
{
    struct pack lines = {0};
    uint32_t index;

    if (query_find_task(query, &index) < 0)
        return NULL;
    if (index == TASKS_NONE)
        why_job(query->clients->plan, query->job, &lines);
    else
        why_task(query->clients->plan, query->job, index, &lines);

    json_t *list = lines.failed ? NULL : json_array();
    STRING_LIST_EACH (line, string_list_of(&lines))
        json_append(&list, json_of_text(line));
    pack_release(&lines);
    return json_pack("{s:o}", "lines", list);
}
