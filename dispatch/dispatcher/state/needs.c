#include "dispatcher/state/needs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { SIGNIFICANT_MEMORY_BITS = 4 };

static int parse_requirements(struct needs *needs, const Pb__JobSpec *spec, struct error *error)
{
    if (array_extend(&needs->requirements, spec->n_requirements) < 0)
        return error_no_memory(error);
    for (size_t i = 0; i < spec->n_requirements; i++)
        if (requirement_parse(&needs->requirements.items[i], needs->user, spec->requirements[i],
                              error) < 0)
            return -1;
    return 0;
}

static int parse_resources(struct needs *needs, const Pb__JobSpec *spec, struct error *error)
{
    struct resources resources;

    if (resources_parse(&resources, spec->resources, spec->n_resources, error) < 0)
        return -1;
    for (size_t i = 0; i < resources.count; i++) {
        struct need need = {.count = resources.all[i].total};

        memcpy(need.name, resources.all[i].name, sizeof need.name);
        if (need.count > 0 && array_push(&needs->resources, need) < 0)
            return error_no_memory(error);
    }
    return 0;
}

bool needs_choose(const struct needs *needs, const char *node)
{
    return (!choices_are_made(&needs->chosen) || choices_find(&needs->chosen, node)) &&
           !choices_find(&needs->excluded, node);
}

static bool labels_will_do(const struct needs *needs, const struct node *node, struct error *why)
{
    ARRAY_EACH (requirement, &needs->requirements)
        if (!requirement_may_hold(requirement, node, why))
            return false;
    return true;
}

bool needs_admit(const struct needs *needs, const struct node *node, struct error *why)
{
    const Pb__NodeInfo *info = node->info;

    if (!needs_choose(needs, node->name))
        error_set(why, ENODEV,
                  choices_find(&needs->excluded, node->name) ? "the job excludes it"
                                                             : "the job names other nodes");
    else if (node->revoked || !node->listed || info->slots == 0)
        error_set(why, ENODEV, node->revoked ? "its key is revoked" : "it has no slots");
    else if (info->user[0] && strcmp(info->user, needs->user->name) != 0)
        error_set(why, ENODEV, "its worker runs tasks for %s only", info->user);
    else if (!info->runs_root && needs->user->is_root)
        error_set(why, ENODEV, "its worker runs no tasks as root without --allow-root");
    else
        return labels_will_do(needs, node, why);
    return false;
}

static int parse_choices(struct needs *needs, const Pb__JobSpec *spec, struct error *error)
{
    if (spec->n_weights > 0 && spec->n_nodes > 0)
        return error_set(error, EINVAL,
                         "weights name the job's nodes; give them or a list of nodes");
    for (size_t i = 0; i < spec->n_nodes; i++)
        if (choices_add(&needs->chosen, spec->nodes[i], 0, error) < 0)
            return -1;
    for (size_t i = 0; i < spec->n_excluded; i++)
        if (choices_add(&needs->excluded, spec->excluded[i], 0, error) < 0)
            return -1;
    for (size_t i = 0; i < spec->n_weights; i++) {
        char node[JOB_MAX_NAME];
        double weight;

        if (job_parse_amount(spec->weights[i], node, &weight, error) < 0 ||
            (weight > 0 && choices_add(&needs->chosen, node, weight, error) < 0))
            return -1;
    }
    if (spec->n_weights > 0 && !choices_are_made(&needs->chosen))
        return error_set(error, EINVAL, "every weight is 0, so no node would get a task");
    return 0;
}

static void needs_free(struct needs *needs)
{
    choices_release(&needs->chosen);
    choices_release(&needs->excluded);
    ARRAY_EACH (requirement, &needs->requirements)
        requirement_release(requirement, needs->user);
    array_release(&needs->requirements);
    array_release(&needs->resources);
    pack_release(&needs->key);
    free(needs);
}

static uint64_t round_down(uint64_t memory)
{
    int dropped = memory == 0 ? 0 : 64 - __builtin_clzll(memory) - SIGNIFICANT_MEMORY_BITS;

    return dropped > 0 ? memory >> dropped << dropped : memory;
}

/* The part of a description that says which nodes will do, and how to rank them. */
static Pb__JobSpec essence_of(const struct user *user, const Pb__JobSpec *spec)
{
    bool packs = (spec->flags & (JOB_AUTO | JOB_EXCLUSIVE)) == JOB_AUTO && spec->cpus == 0 &&
                 spec->kind <= JOB_BATCH;

    return (Pb__JobSpec){MESSAGE(job_spec),
                         .name = user->name,
                         .flags =
                             (spec->flags & (JOB_NET | JOB_EXCLUSIVE)) | (packs ? JOB_AUTO : 0),
                         .policy = spec->policy,
                         .cpus = spec->kind == JOB_EVERYWHERE ? 0
                                 : spec->cpus > 0             ? spec->cpus
                                                              : 1,
                         .memory = round_down(spec->memory),
                         .ranks_per_node = spec->ranks_per_node,
                         .n_weights = spec->n_weights,
                         .weights = spec->weights,
                         .n_nodes = spec->n_nodes,
                         .nodes = spec->nodes,
                         .n_excluded = spec->n_excluded,
                         .excluded = spec->excluded,
                         .n_requirements = spec->n_requirements,
                         .requirements = spec->requirements,
                         .n_resources = spec->n_resources,
                         .resources = spec->resources};
}

/* Takes over the key. */
static struct needs *create(struct user *user, const Pb__JobSpec *essence, struct pack key,
                            struct error *error)
{
    struct needs *needs = key.failed ? NULL : malloc(sizeof *needs);

    if (!needs) {
        pack_release(&key);
        error_no_memory(error);
        return NULL;
    }
    *needs = (struct needs){.user = user,
                            .slots = essence->cpus,
                            .per_node = essence->ranks_per_node,
                            .least_memory = essence->memory,
                            .network = essence->flags & JOB_NET,
                            .exclusive = essence->flags & JOB_EXCLUSIVE && essence->cpus > 0,
                            .packs = essence->flags & JOB_AUTO,
                            .key = key};
    snprintf(needs->policy, sizeof needs->policy, "%s",
             text_of(essence->policy)[0] ? essence->policy : "adaptive");
    if (parse_resources(needs, essence, error) == 0 &&
        parse_requirements(needs, essence, error) == 0 &&
        parse_choices(needs, essence, error) == 0) {
        HASH_ADD_KEYPTR(hh, user->state->needs, key.data, key.size, needs);
        if (!HASH_ADD_FAILED(needs))
            return needs;
        error_no_memory(error);
    }
    needs_free(needs);
    return NULL;
}

struct needs *needs_acquire(struct user *user, const Pb__JobSpec *spec, struct error *error)
{
    Pb__JobSpec essence = essence_of(user, spec);
    struct pack key = {0};
    struct needs *needs = NULL;

    if (spec->cpus > WIRE_MAX_SLOTS || spec->memory >> 60) {
        error_set(error, EINVAL, "no node can have the CPUs or memory that each task asks");
        return NULL;
    }
    message_pack(&key, &essence);
    if (!key.failed)
        HASH_FIND(hh, user->state->needs, key.data, key.size, needs);
    if (needs)
        pack_release(&key);
    else if (!(needs = create(user, &essence, key, error)))
        return NULL;
    needs->jobs++;
    return needs;
}

void needs_release(struct needs *needs)
{
    if (!needs || --needs->jobs > 0)
        return;
    HASH_DEL(needs->user->state->needs, needs);
    needs_free(needs);
}
