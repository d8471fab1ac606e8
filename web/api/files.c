/* With the routes for what the archive holds, and for the saved views. */
#include "api/files.h"

#include <errno.h>
#include <stdlib.h>

#include "base/json.h"
#include "http/parameter.h"
#include "saved/saved.h"
#include "select/stored.h"

static int render(void *data, struct reply *reply, struct error *error)
{
    const struct reading *reading = data;

    *error->text = '\0';
    json_t *answer = reading->read(reading, error);
    return answer || !*error->text ? reply_take_json(reply, answer, error) : -1;
}

static void release(void *data)
{
    json_decref(((struct reading *)data)->given);
    free(data);
}

int files_answer(const struct api *api, struct request *request,
                 json_t *(*read)(const struct reading *reading, struct error *error), json_t *given,
                 struct error *error)
{
    static const struct renderer renderer = {render, release, .slow = true};
    struct reading *reading = malloc(sizeof *reading);

    if (!reading) {
        json_decref(given);
        return error_no_memory(error);
    }
    *reading = (struct reading){api, request, given, read};
    request_render(request, &renderer, reading);
    return 0;
}

static json_t *describe_place(struct view_place place)
{
    return json_pack("{so so}", "name", json_of_text(place.host), "cluster",
                     json_of_text(place.cluster));
}

static int add_host(void *hosts, struct view_place place, struct error *error)
{
    return json_array_append_new(hosts, describe_place(place)) < 0 ? error_no_memory(error) : 0;
}

static json_t *read_host(const struct view_archive *archive, const char *cluster, const char *host,
                         struct error *error)
{
    struct host_name found;
    const struct view_place place = {found.cluster, found.host};
    struct pack listed = {0};
    json_t *metrics = NULL;

    if (stored_find_host(archive, cluster, API_PLACE.host, host, &found, error) == 0 &&
        stored_list(archive, place, &listed, error) == 0)
        metrics = json_array();

    const struct string_list names = string_list_of(&listed);
    STRING_LIST_EACH (name, names)
        json_append(&metrics, json_pack("{so sI}", "name", json_of_text(name), "written",
                                        (json_int_t)stored_written(archive, place, name)));
    pack_release(&listed);
    return metrics ? json_pack("[o]", json_merge(describe_place(place),
                                                 json_pack("{so}", "metrics", metrics)))
                   : NULL;
}

static json_t *read_archive(const struct reading *reading, struct error *error)
{
    const struct request *request = reading->request;
    const struct view_archive *archive = reading->api->view->archive;
    const char *named = parameter(request, API_PLACE.cluster), *cluster = named ? named : "";
    const char *host = parameter(request, API_PLACE.host);
    struct pattern *pattern;

    if (host) {
        json_t *found = read_host(archive, cluster, host, error);

        return found || errno != ENOENT ? found : json_array();
    }
    if (pattern_read(request, API_PLACE.host_pattern, &pattern, error) < 0)
        return NULL;

    json_t *hosts = json_array();
    if (stored_each_host(archive, cluster, pattern, add_host, hosts, error) < 0) {
        json_decref(hosts);
        hosts = NULL;
    }
    pattern_destroy(pattern);
    return hosts;
}

int serve_archive(const struct api *api, struct request *request, struct error *error)
{
    return files_answer(api, request, read_archive, NULL, error);
}

static json_t *read_views(const struct reading *reading, UNUSED struct error *error)
{
    json_t *views = saved_views(reading->api->view_folders);

    json_decref(saved_events(reading->api->view_folders, json_object_get(views, "problems")));
    return views;
}

int serve_views(const struct api *api, struct request *request, struct error *error)
{
    return files_answer(api, request, read_views, NULL, error);
}
