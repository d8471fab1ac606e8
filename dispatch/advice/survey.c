#include "advice/survey.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/json.h"

void survey_release(struct survey *survey)
{
    free(survey->nodes);
    json_decref(survey->indices);
    json_decref(survey->answer);
    *survey = (struct survey){0};
}

const struct vagus_node *survey_find(const struct survey *survey, const char *name)
{
    const json_t *index = json_object_get(survey->indices, name);

    return index ? &survey->nodes[json_integer_value(index)] : NULL;
}

static double number_of(const json_t *node, const char *key)
{
    return json_number_value(json_object_get(node, key));
}

/* `survey->nodes` has room for it. */
static int take_node(struct survey *survey, const json_t *listed)
{
    const char *name = json_get_text(listed, "name");

    if (!survey_find(survey, name)) {
        if (json_object_set_new(survey->indices, name, json_integer(survey->count)) < 0)
            return -1;
        survey->count++;
    }

    void *entry = json_object_iter_at(survey->indices, name);
    survey->nodes[json_integer_value(json_object_iter_value(entry))] = (struct vagus_node){
        .name = json_object_iter_key(entry),
        .address = json_get_text(listed, "address"),
        .up = strcmp(json_get_text(listed, "state"), "up") == 0,
        .measured = strcmp(json_get_text(listed, "metrics"), "none") != 0,
        .slots = (int)number_of(listed, "slots"),
        .used_slots = (int)number_of(listed, "used"),
        .cores = number_of(listed, "cores"),
        .foreign = number_of(listed, "foreign"),
        .speed = number_of(listed, "speed"),
        .weight = number_of(listed, "weight"),
        .memory_free = (uint64_t)fmax(number_of(listed, "memory_free"), 0),
    };
    return 0;
}

int survey_take(struct survey *survey, json_t *answer, struct error *error)
{
    size_t room = survey->count + json_array_size(answer) + 1, i;
    json_t *listed;

    for (i = 0; i < survey->count; i++)
        survey->nodes[i] = (struct vagus_node){.name = survey->nodes[i].name, .address = ""};
    json_decref(survey->answer);
    survey->answer = answer;
    if (!json_is_array(answer))
        return error_set(error, EPROTO, "the dispatcher's list of nodes is malformed");

    struct vagus_node *nodes = reallocarray(survey->nodes, room, sizeof *nodes);
    if (!nodes)
        return error_no_memory(error);
    survey->nodes = nodes;
    if (!survey->indices)
        survey->indices = json_object();
    json_array_foreach (answer, i, listed)
        if (take_node(survey, listed) < 0)
            return error_no_memory(error);
    return 0;
}

struct policy_node survey_describe_rank(const struct vagus_node *node, unsigned ranks,
                                        unsigned held)
{
    struct policy_node rank = {.slots = 1, .allowed = true};

    if (!node || !(node->cores > 0) || ranks == 0)
        return rank;

    struct policy_node whole = {.slots = node->slots,
                                .cores = node->cores,
                                .fresh = true,
                                .foreign_runnable = node->foreign,
                                .speed = node->speed};
    rank.cores = node->cores / ranks;
    rank.fresh = true;
    rank.foreign_runnable = (node->foreign + fmax((double)node->used_slots - held, 0)) / ranks;
    rank.speed = node->speed;

    /* What the weight lacks beyond what load explains is due to memory. */
    if (node->weight > 0 && node->slots > 0)
        rank.memory_pressure = 100 * (1 - node->weight / weight_live(&whole));
    return rank;
}

const char *survey_own_node(char name[SURVEY_NAME_SIZE])
{
    const char *node = getenv("VAGUS_NODE");
    struct utsname machine;

    uname(&machine);
    snprintf(name, SURVEY_NAME_SIZE, "%s", node ? node : machine.nodename);
    return name;
}
