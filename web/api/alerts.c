/* Alerts, their rules, and the annotations that mark the charts. */
#include <math.h>
#include <string.h>

#include "api/files.h"
#include "api/routes.h"
#include "base/json.h"
#include "history/span.h"
#include "http/parameter.h"
#include "saved/events.h"
#include "saved/saved.h"
#include "select/lookup.h"

enum { MOST_ALERTS = 1000, USUAL_ANNOTATIONS = 1000 };

struct alert_list {
    char cluster[MODEL_NAME_SIZE];
    const struct host *host;
    long long to_skip;
    json_t *alerts;
};

static void add_alert(void *context, const struct view_alert *alert)
{
    struct alert_list *list = context;

    if ((!*list->cluster || strcmp(list->cluster, alert->cluster) == 0) &&
        (!list->host || strcmp(list->host->name, alert->host) == 0) && list->to_skip-- <= 0 &&
        json_array_size(list->alerts) < MOST_ALERTS)
        json_append(&list->alerts, view_alert_json(alert));
}

int serve_alerts(const struct api *api, struct request *request, struct error *error)
{
    struct alert_list list = {0};

    if (lookup_member(api->view, request, API_PLACE.cluster, list.cluster, error) < 0 ||
        parameter_integer(request, "offset", 0, INT32_MAX, &list.to_skip, error) < 0 ||
        (parameter(request, API_PLACE.host) &&
         !(list.host = lookup_requested_host(api->view, request, error))))
        return -1;
    list.alerts = json_array();
    api->view->each_alert(api->view->context, add_alert, &list);
    request_send_json(request, list.alerts);
    return 0;
}

int serve_rules(const struct api *api, struct request *request, UNUSED struct error *error)
{
    json_t *rules = json_array();

    api->view->each_rule(api->view->context, view_rule_append_json, &rules);
    request_send_json(request, rules);
    return 0;
}

/* The host and the cluster need not be live: their past is what is asked for. */
static int read_query(const struct request *request, struct annotation_query *query,
                      struct error *error)
{
    const char *cluster = parameter(request, API_PLACE.cluster),
               *host = parameter(request, API_PLACE.host);
    bool has_span = parameter(request, API_SPAN.start) || parameter(request, API_SPAN.end) ||
                    parameter(request, API_SPAN.length);
    int kind = parameter_choice(request, "kind", "all alert note drain silence", error);
    long long limit = USUAL_ANNOTATIONS;
    struct span span = {0};

    if (kind < 0 ||
        parameter_integer(request, "limit", 1, ANNOTATIONS_MOST_LISTED, &limit, error) < 0 ||
        (has_span && span_read(request, &API_SPAN, &span, error) < 0))
        return -1;

    /* A span is in whole seconds, and its last is included. */
    *query = (struct annotation_query){.kind = kind - 1,
                                       .start = (double)span.start,
                                       .end = has_span ? (double)span.end + 1 : INFINITY,
                                       .cluster = cluster ? cluster : "",
                                       .host = host ? host : "",
                                       .limit = (size_t)limit};
    return 0;
}

static json_t *add_saved_events(const struct reading *reading, struct error *error)
{
    struct annotation_query query;

    if (read_query(reading->request, &query, error) < 0)
        return NULL;

    json_t *events = saved_events(reading->api->view_folders, NULL);
    const int result = events_merge(reading->given, events, &query);
    json_decref(events);
    return result < 0 ? NULL : json_incref(reading->given);
}

int serve_annotations(const struct api *api, struct request *request, struct error *error)
{
    struct annotation_query query;

    if (read_query(request, &query, error) < 0)
        return -1;

    json_t *listing = api->view->list_annotations(api->view->context, &query);
    if (api->view_folders.size && (query.kind < 0 || query.kind == ANNOTATION_NOTE))
        return files_answer(api, request, add_saved_events, listing, error);
    request_send_json(request, listing);
    return 0;
}
