/* What the daemon's own files share. */
#pragma once

#include "alerts/alerts.h"
#include "carbon/carbon.h"
#include "daemon/daemon.h"
#include "expected/expected.h"
#include "feed/feed.h"
#include "input/channel.h"
#include "input/source.h"
#include "memory/memory.h"
#include "ports/ports.h"
#include "slurm/slurm.h"

enum { PART_COUNT = 6 };

struct daemon {
    struct event_base *base;
    const struct config *config;
    const struct config *accepted; /* the last that went into force whole; NULL during the start */
    const struct config *parts[PART_COUNT]; /* each holds the one that it began with, or NULL */
    struct problems problems;
    struct resolver *resolver;
    struct store_settings store_settings;
    struct store *store;
    struct grid *grid;
    struct channel **channels; /* both lists end with NULL */
    struct source **sources;
    struct feed *feed;
    struct ports *ports;
    struct annotations *annotations;
    struct alerts *alerts;
    struct expected *expected;
    struct memory *memory; /* NULL while nothing is stored */
    struct carbon *carbon;
    struct slurm *slurm; /* NULL unless its jobs are followed */
    struct event *health;
    double started;

    struct daemon_owner owner;
};

/* Starts the parts that are not running, or that run with other settings than the daemon's. */
int parts_update(struct daemon *daemon, struct error *error);
void parts_stop(struct daemon *daemon);

/* For the feed_settings. */
int requests_forget_host(void *context, const char *name, const char *only_in, struct error *error);
json_t *requests_answer_ask(void *context, const json_t *request, struct error *error);
void daemon_each_alert(void *context, view_alert_visitor *visit, void *visitor);

/* The `each_figure` of the view. */
void figures_visit(void *context, view_figure_visitor *visit, void *visitor);

/* Starts the `health` timer, if there is a health_cluster. */
int health_start(struct daemon *daemon, struct error *error);

/* A ports_status. */
char *status_report(void *context);
