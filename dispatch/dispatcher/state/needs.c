#include "dispatcher/state/needs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

enum { SIGNIFICANT_MEMORY_BITS = 4 };

static int parse_requirement(struct requirement *requirement, char metric[JOB_MAX_NAME],
                             const char *text, struct error *error)
{
    static const struct {
        const char *sign;
        bool below, equal, above;
    } operators[] = {{"<=", 1, 1, 0}, {">=", 0, 1, 1}, {"==", 0, 1, 0}, {"!=", 1, 0, 1},
                     {"<", 1, 0, 0},  {">", 0, 0, 1},  {"=", 0, 1, 0}};
    const char *name = text + strspn(text, " \t");
    size_t length = strcspn(name, "<>=! \t");
    const char *sign = name + length + strspn(name + length, " \t");

    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        if (strncmp(sign, operators[i].sign, strlen(operators[i].sign)) != 0)
            continue;

        const char *number = sign + strlen(operators[i].sign);
        char bound[64];
        int end = 0;
        *requirement = (struct requirement){
            .below = operators[i].below, .equal = operators[i].equal, .above = operators[i].above};
        if (length == 0 || length >= JOB_MAX_NAME || sscanf(number, "%63s %n", bound, &end) != 1 ||
            number[end] || parse_real(bound, &requirement->bound, NULL) < 0)
            break;
        snprintf(metric, JOB_MAX_NAME, "%.*s", (int)length, name);
        return 0;
    }
    return error_set(error, EINVAL,
                     "the requirement \"%s\" is not a metric, a comparison and a number, as in "
                     "cpu_temp<85",
                     text);
}

bool requirement_holds(const struct requirement *requirement, double value)
{
    return (requirement->below && value < requirement->bound) ||
           (requirement->equal && value == requirement->bound) ||
           (requirement->above && value > requirement->bound);
}

static int parse_requirements(struct needs *needs, const Pb__JobSpec *spec, struct error *error)
{
    if (array_extend(&needs->requirements, spec->n_requirements) < 0)
        return error_no_memory(error);
    for (size_t i = 0; i < spec->n_requirements; i++) {
        struct requirement *requirement = &needs->requirements.items[i];
        char metric[JOB_MAX_NAME];

        if (parse_requirement(requirement, metric, spec->requirements[i], error) < 0)
            return -1;
        requirement->text = strdup(spec->requirements[i]);
        requirement->metric = metric_acquire(needs->user, metric);
        if (!requirement->text || !requirement->metric)
            return error_no_memory(error);
    }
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

const struct choice *needs_choice(const struct needs *needs, const char *node)
{
    const struct choice *choice;

    HASH_FIND_STR(needs->choices, node, choice);
    return choice;
}

bool needs_admit(const struct needs *needs, const struct node *node, struct error *why)
{
    const Pb__NodeInfo *info = node->info;

    if (needs->choices && !needs_choice(needs, node->name))
        error_set(why, ENODEV, "the job names other nodes");
    else if (node->revoked || !node->listed || info->slots == 0)
        error_set(why, ENODEV, node->revoked ? "its key is revoked" : "it has no slots");
    else if (info->user[0] && strcmp(info->user, needs->user->name) != 0)
        error_set(why, ENODEV, "its worker runs tasks for %s only", info->user);
    else if (!info->runs_root && needs->user->is_root)
        error_set(why, ENODEV, "its worker runs no tasks as root without --allow-root");
    else
        return true;
    return false;
}

static int choose(struct needs *needs, const char *node, double weight, struct error *error)
{
    if (needs_choice(needs, node))
        return weight == 0 ? 0 : error_set(error, EINVAL, "%s is given two weights", node);

    struct choice *choice = calloc(1, sizeof *choice + strlen(node) + 1);
    if (!choice)
        return error_no_memory(error);
    choice->weight = weight;
    memcpy(choice->node, node, strlen(node) + 1);
    HASH_ADD_STR(needs->choices, node, choice);
    if (!HASH_ADD_FAILED(choice))
        return 0;
    free(choice);
    return error_no_memory(error);
}

static int parse_choices(struct needs *needs, const Pb__JobSpec *spec, struct error *error)
{
    if (spec->n_weights > 0 && spec->n_nodes > 0)
        return error_set(error, EINVAL,
                         "weights name the job's nodes; give them or a list of nodes");
    for (size_t i = 0; i < spec->n_nodes; i++)
        if (choose(needs, spec->nodes[i], 0, error) < 0)
            return -1;
    for (size_t i = 0; i < spec->n_weights; i++) {
        char node[JOB_MAX_NAME];
        double weight;

        if (job_parse_amount(spec->weights[i], node, &weight, error) < 0 ||
            (weight > 0 && choose(needs, node, weight, error) < 0))
            return -1;
    }
    if (spec->n_weights > 0 && !needs->choices)
        return error_set(error, EINVAL, "every weight is 0, so no node would get a task");
    return 0;
}

static void needs_free(struct needs *needs)
{
    struct choice *choice = needs->choices;

    HASH_CLEAR(hh, needs->choices);
    for (struct choice *following; choice; choice = following) {
        following = choice->hh.next;
        free(choice);
    }
    ARRAY_EACH (requirement, &needs->requirements) {
        metric_release(needs->user, requirement->metric);
        free(requirement->text);
    }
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
    bool packs = spec->flags & JOB_AUTO && spec->cpus == 0 && spec->kind <= JOB_BATCH;

    return (Pb__JobSpec){MESSAGE(job_spec),
                         .name = user->name,
                         .flags = (spec->flags & JOB_NET) | (packs ? JOB_AUTO : 0),
                         .policy = spec->policy,
                         .cpus = spec->kind == JOB_EVERYWHERE ? 0
                                 : spec->cpus > 0             ? spec->cpus
                                                              : 1,
                         .memory = round_down(spec->memory),
                         .n_weights = spec->n_weights,
                         .weights = spec->weights,
                         .n_nodes = spec->n_nodes,
                         .nodes = spec->nodes,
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
                            .least_memory = essence->memory,
                            .network = essence->flags & JOB_NET,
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
