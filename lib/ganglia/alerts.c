#include "ganglia/alerts.h"

#include <string.h>

#include "base/json.h"

static const char *const KIND_NAMES[ANNOTATION_KINDS] = {"alert", "note", "drain", "silence"};

static json_t *labels_json(struct string_list labels)
{
    json_t *object = json_object();

    STRING_LIST_EACH_PAIR (key, value, labels)
        json_object_set_new(object, key, json_of_text(value));
    return object;
}

static json_t *id_json(uint32_t id)
{
    return id ? json_integer(id) : json_null();
}

json_t *view_alert_json(const struct view_alert *alert)
{
    return json_pack("{so so so so so so so so so sb}", "name", json_of_text(alert->name),
                     "condition", json_of_text(alert->condition), "cluster",
                     json_of_text(alert->cluster), "host", json_of_text(alert->host), "metric",
                     json_of_text(alert->metric), "labels", labels_json(alert->labels), "value",
                     json_of_number(alert->value), "since", json_of_number(alert->since), "silence",
                     id_json(alert->silence), "drains", alert->drains);
}

void view_rule_append_json(void *rules, const struct view_rule *rule)
{
    json_append(rules, json_pack("{so so sI sb sb sb}", "name", json_of_text(rule->name),
                                 "condition", json_of_text(rule->condition), "firing",
                                 (json_int_t)rule->firing, "matches", rule->matches, "default",
                                 rule->is_default, "drains", rule->drains));
}

json_t *annotation_json(const struct annotation *annotation)
{
    return json_pack("{so ss so so so so so so so so so}", "id", id_json(annotation->id), "kind",
                     KIND_NAMES[annotation->kind], "start", json_of_number(annotation->start),
                     "end", json_of_number(annotation->end), "name", json_of_text(annotation->name),
                     "cluster", json_of_text(annotation->cluster), "hosts",
                     json_of_text(annotation->hosts), "metric", json_of_text(annotation->metric),
                     "value", json_of_number(annotation->value), "text",
                     json_of_text(annotation->text), "user", json_of_text(annotation->user));
}

const char *annotation_kind_name(enum annotation_kind kind)
{
    return KIND_NAMES[kind];
}

int annotation_kind_named(const char *name)
{
    int kind = ANNOTATION_KINDS - 1;

    while (kind >= 0 && strcmp(name, KIND_NAMES[kind]) != 0)
        kind--;
    return kind;
}
