/* The reading calls of ganglia-web's api/. As there, a failure has the status 200 too. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/files.h"
#include "base/json.h"
#include "http/parameter.h"
#include "php/answer.h"
#include "saved/events.h"
#include "saved/saved.h"
#include "select/stored.h"
#include "select/walk.h"

enum { MOST_COMPLETIONS = 31 }; /* as in ganglia-web */

static const char *const reports[] = {"load_report", "mem_report", "cpu_report", "network_report"};

static json_t *success(json_t *message)
{
    return json_pack("{ss so}", "status", "ok", "message", message);
}

static json_t *failure(const char *message)
{
    return json_pack("{ss ss}", "status", "error", "message", message);
}

static json_t *no_such_action(void)
{
    return failure("This server is read-only, and that is no action that reads.");
}

static bool asks(const struct request *request, const char *action)
{
    const char *asked = parameter(request, "action");

    return asked && strcmp(asked, action) == 0;
}

static int send_json(struct request *request, json_t *answer)
{
    request_send_json(request, answer);
    return 0;
}

int serve_metrics_php(const struct api *api, struct request *request, UNUSED struct error *error)
{
    const char *name = parameter(request, "host"), *metric = parameter(request, "metric_name");
    struct php_value value;

    if (!name || !metric)
        return send_json(request, failure("You need to supply host and metric_name."));

    const struct host *host = php_find_host(api->view->model, name, false);
    if (!host || !php_read(host, metric, &value))
        return send_json(
            request, failure(host ? "That host has no such metric." : "There is no such host."));
    return send_json(request,
                     success(json_pack("{so so sb}", "metric_value", json_of_text(value.text),
                                       "units", json_of_text(value.units), "stale", value.stale)));
}

int serve_search_php(const struct api *api, struct request *request, UNUSED struct error *error)
{
    const char *name = parameter(request, "hostname"), *type = parameter(request, "search_type");
    const struct cluster *cluster;

    if (!name || !type || strcmp(type, "exact") != 0)
        return send_json(request, failure("No valid search provided"));
    if (!lookup_host(api->view->model, "", "", name, NULL))
        return send_json(request, failure("Cluster not found"));

    json_t *clusters = json_array();
    for (size_t at = 0; (cluster = model_next_cluster(api->view->model, &at));)
        if (cluster_find_host(cluster, name))
            json_append(&clusters, json_of_text(cluster->name));
    return send_json(request, success(clusters));
}

/* The first names in order that have the term. */
struct completion {
    const char *term;
    char names[MOST_COMPLETIONS + 1][MODEL_NAME_SIZE];
    size_t count;
    bool is_cut;
};

static void offer(struct completion *completion, const char *name)
{
    size_t place = completion->count;

    if (!strcasestr(name, completion->term))
        return;
    while (place > 0 && strcmp(completion->names[place - 1], name) > 0)
        place--;
    if (place > 0 && strcmp(completion->names[place - 1], name) == 0)
        return;
    memmove(completion->names + place + 1, completion->names + place,
            (completion->count - place) * sizeof *completion->names);
    snprintf(completion->names[place], MODEL_NAME_SIZE, "%s", name);
    completion->is_cut |= completion->count == MOST_COMPLETIONS;
    completion->count += completion->count < MOST_COMPLETIONS;
}

static int offer_metrics(void *state, const struct host *host, UNUSED double now,
                         UNUSED struct error *error)
{
    const struct series *series;

    for (size_t at = 0; (series = host_next_series(host, &at));)
        offer(state, series->metadata->name);
    return 0;
}

/* Takes over the text. */
static json_t *json_of_pack(struct pack *text)
{
    json_t *string = text->failed ? NULL : json_of_bytes(text->data, text->size);

    pack_release(text);
    return string;
}

static void send_completions(void *state, struct request *request)
{
    struct completion *completion = state;
    json_t *list = json_array();

    for (size_t i = 0; i < completion->count; i++) {
        const char *name = completion->names[i];
        struct pack encoded = {0};

        text_add_encoded(&encoded, name);
        json_append(&list, json_pack("{so so so}", "value", json_of_pack(&encoded), "label",
                                     json_of_text(name), "id", json_of_text(name)));
    }
    request_send_json(request,
                      json_merge(success(list), json_pack("{sb}", "cut", completion->is_cut)));
    free(completion);
}

int serve_autocomplete_php(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {offer_metrics, send_completions, free, KEEPS_LITTLE};

    if (!parameter(request, "term"))
        return send_json(request, failure("No valid search provided"));

    struct completion *completion = calloc(1, sizeof *completion);
    if (!completion)
        return error_no_memory(error);
    completion->term = parameter(request, "term");
    for (size_t i = 0; i < sizeof reports / sizeof *reports; i++)
        offer(completion, reports[i]);
    return walk_start(api->walks, request, &EVERY_PLACE, &walker, completion, error);
}

static json_t *text_of(const struct host *host, const char *metric)
{
    struct php_value value;

    return json_of_text(php_read(host, metric, &value) ? value.text : "");
}

static int add_node(void *nodes, const struct host *host, UNUSED double now, struct error *error)
{
    if (!host_find_series(host, "os_name"))
        return 0;

    json_t *name = json_of_text(host->name);
    json_t *node =
        json_pack("{ss sO sO so ss so so ss ss}", "description", "Rundeck node", "hostname", name,
                  "nodename", name, "osArch", text_of(host, "machine_type"), "osFamily", "unix",
                  "osName", text_of(host, "os_name"), "osVersion", text_of(host, "os_release"),
                  "tags", "", "username", "root");
    const int result = json_object_set_new(nodes, json_string_value(name), node);
    json_decref(name);
    return result < 0 ? error_no_memory(error) : 0;
}

/* Rundeck reads YAML, of which indented JSON is a form in which no name can be taken for syntax. */
static int write_nodes(void *nodes, struct reply *reply, struct error *error)
{
    char *text = json_dumps(nodes, JSON_INDENT(2));

    if (!text)
        return error_no_memory(error);
    reply->type = TYPE_TEXT;
    text_add(&reply->body, text);
    free(text);
    return 0;
}

static void send_nodes(void *nodes, struct request *request)
{
    static const struct renderer renderer = {write_nodes, release_json, .slow = false};

    request_render(request, &renderer, nodes);
}

int serve_rundeck_php(const struct api *api, struct request *request, struct error *error)
{
    static const struct walker walker = {add_node, send_nodes, release_json, KEEPS_HOSTS};

    return walk_start(api->walks, request, &EVERY_PLACE, &walker, json_object(), error);
}

/* Finds, or else adds what `make` gives. */
static json_t *member_of(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static int add_stored_host(void *index, struct view_place place, struct error *error)
{
    json_t *host = json_of_text(place.host), *cluster = json_of_text(place.cluster);
    json_t *its_hosts =
        member_of(json_object_get(index, "clusters"), json_string_value(cluster), json_array);
    json_t *entry =
        member_of(json_object_get(index, "hosts"), json_string_value(host), json_object);
    int failed = json_array_append_new(its_hosts, host);

    failed |= json_array_append_new(member_of(entry, "clusters", json_array), cluster);
    return failed ? error_no_memory(error) : 0;
}

/* `key` is g for a report, and m for a metric. */
static json_t *describe_graph(struct view_place place, const char *range, const char *key,
                              const char *name)
{
    const char *const parameters[][2] = {
        {"h", place.host}, {"c", place.cluster}, {key, name}, {"r", range ? range : "hour"}};
    json_t *values = json_object();
    struct pack address = {0};

    for (size_t i = 0; i < sizeof parameters / sizeof *parameters; i++) {
        values =
            json_merge(values, json_pack("{so}", parameters[i][0], json_of_text(parameters[i][1])));
        text_format(&address, "%s%s=", i ? "&" : "graph.php?", parameters[i][0]);
        text_add_encoded(&address, parameters[i][1]);
    }
    return json_pack("{s{ss sO} s{ss so} so so ss}", "graph_image", "script", "graph.php", "params",
                     values, "graph_page", "script", "graph_all_periods.php", "params", values,
                     "graph_url", json_of_pack(&address), "title", json_of_text(name),
                     "description", "");
}

static json_t *list_graphs(const struct api *api, const struct request *request,
                           struct error *error)
{
    const char *cluster = parameter(request, "c"), *host = parameter(request, "h");
    const char *range = parameter(request, "r");
    struct host_name found;
    const struct view_place place = {found.cluster, found.host};
    struct pack listed = {0};

    if (!host ||
        stored_find_host(api->view->archive, cluster ? cluster : "", "h", host, &found, NULL) < 0)
        return failure("There is no such host.");

    json_t *graphs =
        stored_list(api->view->archive, place, &listed, error) < 0 ? NULL : json_array();
    const struct string_list metrics = string_list_of(&listed);
    for (size_t i = 0; i < sizeof reports / sizeof *reports; i++)
        json_append(&graphs, describe_graph(place, range, "g", reports[i]));
    STRING_LIST_EACH (metric, metrics)
        json_append(&graphs, describe_graph(place, range, "m", metric));
    pack_release(&listed);
    return success(json_pack("{so}", "graph", graphs));
}

static json_t *read_hosts(const struct reading *reading, struct error *error)
{
    if (asks(reading->request, "get"))
        return list_graphs(reading->api, reading->request, error);
    if (!asks(reading->request, "list"))
        return no_such_action();

    json_t *index = json_pack("{s{} s{}}", "clusters", "hosts");
    if (stored_each_host(reading->api->view->archive, "", NULL, add_stored_host, index, error) == 0)
        return success(index);
    json_decref(index);
    return NULL;
}

int serve_host_php(const struct api *api, struct request *request, struct error *error)
{
    return files_answer(api, request, read_hosts, NULL, error);
}

static json_t *list_view_names(const json_t *saved)
{
    const json_t *views = json_object_get(saved, "views");
    json_t *names = json_array();

    for (size_t i = 0; i < json_array_size(views); i++)
        json_append(&names,
                    json_string(json_get_text(json_object_get(json_array_get(views, i), "content"),
                                              "view_name")));
    return names;
}

static json_t *read_views(const struct reading *reading, UNUSED struct error *error)
{
    const char *name = parameter(reading->request, "view_name");
    json_t *saved = saved_views(reading->api->view_folders);
    json_t *view = name ? saved_view_named(saved, name) : NULL;
    json_t *answer = asks(reading->request, "list")   ? success(list_view_names(saved))
                     : !asks(reading->request, "get") ? no_such_action()
                     : view                           ? success(json_incref(view))
                                                      : failure("That view does not exist.");

    json_decref(saved);
    return answer;
}

int serve_views_php(const struct api *api, struct request *request, struct error *error)
{
    return files_answer(api, request, read_views, NULL, error);
}

static json_t *read_events(const struct reading *reading, UNUSED struct error *error)
{
    json_t *events = saved_events(reading->api->view_folders, NULL);

    events_add_notes(&events, reading->given);
    return events;
}

int serve_events_php(const struct api *api, struct request *request, struct error *error)
{
    const struct annotation_query notes = {.kind = ANNOTATION_NOTE,
                                           .end = INFINITY,
                                           .cluster = "",
                                           .host = "",
                                           .limit = ANNOTATIONS_MOST_LISTED};

    if (!asks(request, "list"))
        return send_json(request, no_such_action());
    return files_answer(api, request, read_events,
                        api->view->list_annotations(api->view->context, &notes), error);
}
