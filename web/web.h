/* The dashboard, the JSON API and /metrics, served from gmetad's event loop. */
#pragma once

#include "base/net/address.h"
#include "ganglia/view.h"

struct event_base;
struct web;

struct web_settings {
    struct address address;
    const char *prefix;            /* where the pages also answer; NULL for /ganglia */
    const char *dispatcher_socket; /* NULL for a monitor without jobs */
    bool show_commands;            /* and the output of tasks */
    /* On loopback, the names in a Host header that are taken besides loopback's own. */
    const char *const *host_names;
    size_t host_name_count;
    const char *const *view_folders; /* of saved views and reports */
    size_t view_folder_count;
};

/* Listens at once. It copies `settings`; `view` must outlive it. */
struct web *web_create(struct event_base *base, const struct web_settings *settings,
                       const struct view *view, struct error *error);

/* Call it before the view goes. Fetches that are still out may finish afterwards. */
void web_destroy(struct web *web);

/* Tells viewers, soon, that a value, a host or an alert has changed. Cheap enough to call for
 * every datagram. Accepts NULL. */
void web_note_change(struct web *web);
