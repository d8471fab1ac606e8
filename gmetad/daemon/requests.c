/* What `vagus` asks of gmetad on its local socket. */
#include "daemon/private.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/json.h"

int requests_forget_host(void *context, const char *name, const char *only_in, struct error *error)
{
    struct daemon *daemon = context;
    const struct cluster *cluster;
    struct host *found = NULL, *host;

    for (size_t at = 0; (cluster = model_next_cluster(daemon->grid->model, &at));) {
        if ((*only_in && strcmp(only_in, cluster->name) != 0) ||
            !(host = cluster_find_host(cluster, name)))
            continue;
        if (found)
            return error_set(error, EINVAL,
                             "several clusters have such a host; name one with --cluster");
        found = host;
    }
    if (found && expected_has(daemon->config, found->cluster->name, name))
        return error_set(error, EBUSY, "expect_hosts names it; take it out there first");

    bool was_awaited = memory_forget(daemon->memory, name, found ? found->cluster->name : only_in);
    if (found)
        host_remove(found);
    return found || was_awaited ? 0 : error_set(error, ENOENT, "there is no such host");
}

struct listing {
    const json_t *request;
    json_t *items;
    json_int_t total;
};

static bool is_asked_for(const json_t *request, const char *key, const char *value)
{
    return !*json_get_text(request, key) || strcmp(json_get_text(request, key), value) == 0;
}

static void add_alert(void *context, const struct view_alert *alert)
{
    struct listing *listing = context;

    if (is_asked_for(listing->request, "cluster", alert->cluster) &&
        is_asked_for(listing->request, "host", alert->host) &&
        listing->total++ < ANNOTATIONS_MOST_LISTED)
        json_append(&listing->items, view_alert_json(alert));
}

static json_t *list_alerts(struct daemon *daemon, const json_t *request, struct error *error UNUSED)
{
    struct listing listing = {request, json_array(), 0};

    alerts_visit(daemon->alerts, add_alert, &listing);
    return json_pack("{so sI}", "alerts", listing.items, "total", listing.total);
}

static json_t *list_rules(struct daemon *daemon, const json_t *request UNUSED,
                          struct error *error UNUSED)
{
    json_t *rules = json_array();

    alerts_visit_rules(daemon->alerts, view_rule_append_json, &rules);
    return json_pack("{so}", "rules", rules);
}

static json_t *list_annotations(struct daemon *daemon, const json_t *request,
                                struct error *error UNUSED)
{
    return alerts_list_annotations(
        daemon->alerts,
        &(struct annotation_query){.kind = annotation_kind_named(json_get_text(request, "kind")),
                                   .start = fmax(0, json_get_number(request, "since")),
                                   .end = INFINITY,
                                   .cluster = json_get_text(request, "cluster"),
                                   .host = json_get_text(request, "host"),
                                   .limit = ANNOTATIONS_MOST_LISTED});
}

static int kind_by_a_person(const json_t *request, struct error *error)
{
    int kind = annotation_kind_named(json_get_text(request, "kind"));

    return kind == ANNOTATION_NOTE || kind == ANNOTATION_SILENCE
               ? kind
               : error_set(error, EINVAL, "the kind must be note or silence");
}

/* Refuse a mistyped name now. It would silence nothing, and the alert would still wake somebody. */
static int check_annotation(const struct daemon *daemon, const struct annotation *annotation,
                            struct error *error)
{
    if (!isfinite(annotation->start) || !isfinite(annotation->end) ||
        annotation->end < annotation->start)
        return error_set(error, EINVAL, "it needs a start, and an end that is not before that");
    if (*annotation->name && !config_find_alert(daemon->config, annotation->name))
        return error_set(error, ENOENT, "there is no alert \"%.200s\"; see `vagus alerts --rules`",
                         annotation->name);
    if (*annotation->cluster && !grid_find_member(daemon->grid, annotation->cluster))
        return error_set(error, ENOENT, "there is no cluster \"%.200s\"", annotation->cluster);
    return 0;
}

static json_t *annotate(struct daemon *daemon, const json_t *request, struct error *error)
{
    int kind = kind_by_a_person(request, error);
    const struct annotation annotation = {.kind = kind < 0 ? ANNOTATION_NOTE : kind,
                                          .start = json_get_number(request, "start"),
                                          .end = json_get_number(request, "end"),
                                          .value = NAN,
                                          .name = json_get_text(request, "name"),
                                          .metric = json_get_text(request, "metric"),
                                          .cluster = json_get_text(request, "cluster"),
                                          .hosts = json_get_text(request, "hosts"),
                                          .text = json_get_text(request, "text"),
                                          .user = json_get_text(request, "user")};
    uint32_t id;

    if (kind < 0 || check_annotation(daemon, &annotation, error) < 0 ||
        !(id = annotations_add(daemon->annotations, &annotation, error)))
        return NULL;
    alerts_apply_silences(daemon->alerts);
    return json_pack("{sI}", "id", (json_int_t)id);
}

static json_t *withdraw(struct daemon *daemon, const json_t *request, struct error *error)
{
    int kind = kind_by_a_person(request, error);
    uint32_t id = (uint32_t)json_integer_value(json_object_get(request, "id"));

    if (kind < 0 || annotations_withdraw(daemon->annotations, kind, id, error) < 0)
        return NULL;
    alerts_apply_silences(daemon->alerts);
    return json_object();
}

static json_t *reload(struct daemon *daemon, const json_t *request UNUSED, struct error *error)
{
    if (!daemon->owner.reload)
        error_set(error, EAGAIN, "gmetad is starting or stopping");
    else if (daemon->owner.reload(daemon->owner.context, error) == 0)
        return json_object();
    return NULL;
}

json_t *requests_answer_ask(void *context, const json_t *request, struct error *error)
{
    static const struct {
        const char *op;
        json_t *(*answer)(struct daemon *daemon, const json_t *request, struct error *error);
    } known[] = {{"alerts", list_alerts}, {"rules", list_rules},  {"annotations", list_annotations},
                 {"annotate", annotate},  {"withdraw", withdraw}, {"reload", reload}};

    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strcmp(json_get_text(request, "op"), known[i].op) == 0)
            return known[i].answer(context, request, error);
    error_set(error, EINVAL, "this gmetad knows no request \"%.80s\"",
              json_get_text(request, "op"));
    return NULL;
}
