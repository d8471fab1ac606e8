#include "dispatcher/needs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parse.h"

static int parse_requirement(struct requirement *requirement, const char *text, struct error *error)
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
        *requirement = (struct requirement){.text = text,
                                            .below = operators[i].below,
                                            .equal = operators[i].equal,
                                            .above = operators[i].above};
        if (length == 0 || length >= JOB_MAX_NAME || sscanf(number, "%63s %n", bound, &end) != 1 ||
            number[end] || parse_real(bound, &requirement->bound, NULL) < 0)
            break;
        memcpy(requirement->metric, name, length);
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

static int parse_requirements(struct needs *needs, struct string_list list, struct error *error)
{
    if (list.size == 0)
        return 0;
    needs->requirements = calloc(string_list_count(list), sizeof *needs->requirements);
    if (!needs->requirements)
        return error_no_memory(error);
    STRING_LIST_EACH (text, list)
        if (parse_requirement(&needs->requirements[needs->requirement_count++], text, error) < 0)
            return -1;
    return 0;
}

static int parse_resources(struct needs *needs, struct string_list list, struct error *error)
{
    struct resources resources;

    if (resources_parse(&resources, list, error) < 0)
        return -1;
    for (size_t i = 0; i < resources.count; i++) {
        if (resources.all[i].total == 0)
            continue;

        struct need *need = &needs->resources[needs->resource_count++];
        memcpy(need->name, resources.all[i].name, sizeof need->name);
        need->count = resources.all[i].total;
    }
    return 0;
}

const struct choice *needs_choice(const struct needs *needs, const char *node)
{
    const struct choice *choice;

    HASH_FIND_STR(needs->choices, node, choice);
    return choice;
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

static int parse_choices(struct needs *needs, const struct job_spec *spec, struct error *error)
{
    needs->chooses_nodes = spec->weights.size > 0 || spec->nodes.size > 0;
    if (spec->weights.size > 0 && spec->nodes.size > 0)
        return error_set(error, EINVAL,
                         "weights name the job's nodes; give them or a list of nodes");
    STRING_LIST_EACH (node, spec->nodes)
        if (choose(needs, node, 0, error) < 0)
            return -1;
    STRING_LIST_EACH (entry, spec->weights) {
        char node[JOB_MAX_NAME];
        double weight;

        if (job_parse_amount(entry, node, &weight, error) < 0 ||
            (weight > 0 && choose(needs, node, weight, error) < 0))
            return -1;
    }
    if (needs->chooses_nodes && !needs->choices)
        return error_set(error, EINVAL, "every weight is 0, so no node would get a task");
    return 0;
}

int needs_parse(struct needs *needs, const struct job_spec *spec, struct error *error)
{
    if (spec->policy[0] && policy_kind_parse(spec->policy, &needs->policy) < 0)
        return error_set(error, EINVAL,
                         "there is no policy \"%s\": use static, wrr, pull or adaptive",
                         spec->policy);
    if (spec->cpus > WIRE_MAX_SLOTS || spec->memory >> 60)
        return error_set(error, EINVAL, "no node can have the CPUs or memory that each task asks");
    needs->slots = spec->kind == JOB_EVERYWHERE ? 0 : spec->cpus > 0 ? spec->cpus : 1;
    needs->memory = spec->memory;
    if (parse_resources(needs, spec->resources, error) < 0 ||
        parse_requirements(needs, spec->requirements, error) < 0)
        return -1;
    return parse_choices(needs, spec, error);
}

void needs_release(struct needs *needs)
{
    struct choice *choice = needs->choices;

    HASH_CLEAR(hh, needs->choices);
    for (struct choice *following; choice; choice = following) {
        following = choice->hh.next;
        free(choice);
    }
    free(needs->requirements);
}
