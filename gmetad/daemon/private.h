/* What the daemon's own files share. */
#pragma once

#include "alerts/alerts.h"
#include "carbon/carbon.h"
#include "daemon/daemon.h"
#include "feed/feed.h"
#include "input/channel.h"
#include "input/source.h"
#include "memory/memory.h"
#include "ports/ports.h"
#include "slurm/slurm.h"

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
    struct ports *ports;
    struct alerts *alerts;
    struct memory *memory; /* NULL while nothing is stored */
    struct carbon *carbon;
    struct slurm *slurm; /* NULL unless its jobs are followed */
    struct event *health;
    double started;

    void (*changed)(void *context);
    void *watcher;
};

/* The `each_figure` of the view. */
void figures_visit(void *context, view_figure_visitor *visit, void *visitor);

/* Starts the `health` timer, if there is a health_cluster. */
int health_start(struct daemon *daemon, struct error *error);

/* A ports_status. */
char *status_report(void *context);
