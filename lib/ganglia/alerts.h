/* Alerts and annotations, as gmetad shows them on all its ports. Times are since the epoch. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/string_list.h"

/* A rule that is firing for a host. */
struct view_alert {
    const char *name;
    const char *condition; /* as configured: "cpu_temp > 85 for 30s" */
    const char *cluster;
    const char *host;
    const char *metric;        /* NULL if the rule is only about the host being down */
    struct string_list labels; /* of the metric: keys and values in turn */
    double value;              /* NaN if it is unknown now */
    double since;
    uint32_t silence; /* the id of one that quiets it, or 0 */
    bool drains;
};

struct view_rule {
    const char *name;
    const char *condition;
    size_t firing;
    bool matches; /* some host has had all that it needs */
    bool is_default;
    bool drains;
};

/* Numbered as in their file. */
enum annotation_kind {
    ANNOTATION_ALERT,
    ANNOTATION_NOTE,
    ANNOTATION_DRAIN,
    ANNOTATION_SILENCE,
    ANNOTATION_KINDS
};

/* Something that happened to some hosts, for a time or at a moment. No text is NULL. */
struct annotation {
    uint32_t id; /* 0 for an alert that still fires */
    enum annotation_kind kind;
    double start, end; /* the end is NaN while it goes on */
    double value;      /* of an alert, when it fired */
    const char *name;  /* of an alert's rule. This and `metric` are patterns in a silence */
    const char *metric;
    const char *cluster; /* empty for all */
    const char *hosts;   /* an alert's or a drain's host; else a host list, or empty for all */
    const char *text;
    const char *user;
};

/* Empty texts choose all. */
struct annotation_query {
    int kind; /* or -1 */
    double start, end;
    const char *cluster, *host;
    size_t limit;
};

enum { ANNOTATIONS_MOST_LISTED = 10000 };

json_t *view_alert_json(const struct view_alert *alert);
json_t *annotation_json(const struct annotation *annotation);

/* A view_rule_visitor for a json_t ** to an array: see json_append. */
void view_rule_append_json(void *rules, const struct view_rule *rule);

const char *annotation_kind_name(enum annotation_kind kind);
int annotation_kind_named(const char *name); /* -1 for none */
