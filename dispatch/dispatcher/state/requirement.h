/* A condition on a node's labels and metrics: tests with `|` between them, of which one must hold.
 *
 *   ssd, !ssd           it has a label of that name, or has none
 *   os=deb, os!=deb     one of its labels has that value, or none has
 *   cpu_temp<85         a number: of its label of that name, or without one, of that metric
 *   max(gpu_temp)<80    or of what a selector gives: see ganglia/query/selector.h */
#pragma once

#include "dispatcher/state/metric.h"

struct test {
    char *name;
    char *text;               /* that a label's value is compared with; NULL for any */
    bool negated;             /* only without a metric */
    struct metric *metric;    /* NULL unless it compares numbers */
    bool below, equal, above; /* where the number may be */
    double bound;
};

struct requirement {
    char *text;
    ARRAY(struct test) tests;
};

/* Start it zeroed, and release it even after a failure: EINVAL, saying why, or ENOMEM. */
int requirement_parse(struct requirement *requirement, struct user *user, const char *text,
                      struct error *error);
void requirement_release(struct requirement *requirement, struct user *user);

/* Whether the node's labels leave it a chance, and whether it holds now. If not, `why` (which may
 * be NULL) gets a clause that says why. */
bool requirement_may_hold(const struct requirement *requirement, const struct node *node,
                          struct error *why);
bool requirement_holds(const struct requirement *requirement, const struct node *node,
                       struct error *why);
