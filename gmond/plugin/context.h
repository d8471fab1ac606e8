/* What plugins and modules need of the daemon. All of it must outlive them. */
#pragma once

#include "schedule/schedule.h"

struct plugin_context {
    struct event_base *base;
    const struct config *config;
    struct announcer *announcer;
    struct schedule *schedule;

    /* Whether gmond measures this itself. No plugin may send such a metric for this host. */
    bool (*is_built_in)(void *owner, const char *name);
    /* Every module has told its metrics, or has failed once. */
    void (*settled)(void *owner);
    void *owner;
};
