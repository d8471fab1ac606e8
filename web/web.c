#include "web.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/clock.h"
#include "base/loop.h"
#include "base/offload.h"
#include "http/assets.h"
#include "http/events.h"
#include "http/server.h"
#include "jobs/dispatcher.h"
#include "select/walk.h"

enum { DISK_THREADS = 2 };

static const double heartbeat_seconds = 2;

struct web {
    struct api api;
    struct server *server;
    struct requests *requests;
    struct events *events;
    struct assets *assets;
    struct pack view_folders;
    struct event *next_event;
    double last_event;
    bool changed;
};

static int answer(void *context, struct MHD_Connection *connection, const char *path)
{
    struct web *web = context;

    if (route_exists(path))
        return requests_answer(web->requests, connection, path);
    if (strcmp(path, "/api/v1/events") == 0)
        return events_subscribe(web->events, connection);
    return assets_send(web->assets, connection, path);
}

static void send_event(UNUSED evutil_socket_t socket, UNUSED short events, void *context)
{
    struct web *web = context;
    char data[64];

    snprintf(data, sizeof data, "{\"time\":%.3f}", clock_wall());
    requests_forget(web->requests);
    events_publish(web->events, web->changed ? "change" : "heartbeat", data);
    web->changed = false;
    web->last_event = clock_monotonic();
    loop_after(web->next_event, heartbeat_seconds);
}

/* Every event makes every viewer ask again, so changes are gathered, and longer for a crowd. */
static double event_spacing(const struct web *web)
{
    enum { CROWD = 50 };

    return events_count_viewers(web->events) > CROWD ? 0.5 : 0.25;
}

void web_note_change(struct web *web)
{
    if (!web || web->changed)
        return;
    web->changed = true;
    loop_after(web->next_event, web->last_event + event_spacing(web) - clock_monotonic());
}

static int start(struct web *web, struct event_base *base, const struct web_settings *settings,
                 struct error *error)
{
    web->server = server_create(base, settings, answer, web, error);
    if (!web->server)
        return -1;
    web->requests = requests_create(base, web->server, route_answer, &web->api);
    web->events = events_create(web->server);
    web->assets = assets_create();
    web->api.walks = walks_create(base, web->api.view);
    web->api.disk = offload_create(base, DISK_THREADS);
    for (size_t i = 0; i < settings->view_folder_count; i++)
        string_list_add(&web->view_folders, settings->view_folders[i]);
    web->api.view_folders = string_list_of(&web->view_folders);
    web->next_event = evtimer_new(base, send_event, web);
    if (!web->requests || !web->events || !web->assets || !web->api.walks || !web->api.disk ||
        web->view_folders.failed || !web->next_event)
        return error_no_memory(error);
    if (settings->dispatcher_socket) {
        web->api.dispatcher = dispatcher_create(base, settings->dispatcher_socket);
        if (!web->api.dispatcher)
            return error_no_memory(error);
    }
    loop_after(web->next_event, 0);
    return 0;
}

struct web *web_create(struct event_base *base, const struct web_settings *settings,
                       const struct view *view, struct error *error)
{
    struct web *web = calloc(1, sizeof *web);

    if (!web) {
        error_no_memory(error);
        return NULL;
    }
    web->api = (struct api){.view = view, .show_commands = settings->show_commands};
    if (start(web, base, settings, error) < 0) {
        web_destroy(web);
        return NULL;
    }
    return web;
}

void web_destroy(struct web *web)
{
    if (!web)
        return;
    int saved = errno;
    loop_free_event(web->next_event);
    walks_destroy(web->api.walks);
    offload_destroy(web->api.disk);
    dispatcher_destroy(web->api.dispatcher);
    requests_abandon(web->requests);
    events_end(web->events);
    server_destroy(web->server);
    requests_destroy(web->requests);
    events_destroy(web->events);
    assets_destroy(web->assets);
    pack_release(&web->view_folders);
    free(web);
    errno = saved;
}
