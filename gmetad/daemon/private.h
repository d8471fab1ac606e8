/* What the daemon's own files share. */
#pragma once

#include "daemon/daemon.h"
#include "feed/feed.h"
#include "input/channel.h"
#include "input/source.h"

struct daemon {
    struct event_base *base;
    const struct config *config;
    struct problems problems;
    struct resolver *resolver;
    struct store_settings store_settings;
    struct store *store;
    struct grid *grid;
    struct channel **channels; /* both lists end with NULL */
    struct source **sources;
    struct feed *feed;

    void (*changed)(void *context);
    void *watcher;
};

/* The `each_figure` of the view. */
void figures_visit(void *context, view_figure_visitor *visit, void *visitor);
