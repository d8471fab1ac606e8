#include "dispatcher/state/metric.h"

#include <math.h>
#include <string.h>

double metric_value(const struct metric *metric, const struct node *node)
{
    return node->fresh && node->index < metric->values.count ? metric->values.items[node->index]
                                                             : NAN;
}

static struct metric *find(const struct state *state, const char *name)
{
    struct metric *metric;

    HASH_FIND_STR(state->metrics, name, metric);
    return metric;
}

void metrics_set(struct state *state, const char *name, const struct node *node, double value)
{
    struct metric *metric = find(state, name);

    if (!metric)
        return;
    while (metric->values.count <= node->index)
        if (!state_check(state, array_push(&metric->values, NAN) == 0))
            return;
    metric->values.items[node->index] = value;
}

static struct metric *add(struct state *state, const char *name)
{
    struct metric *metric = calloc(1, sizeof *metric + strlen(name) + 1);

    if (!metric)
        return NULL;
    memcpy(metric->name, name, strlen(name) + 1);
    HASH_ADD_STR(state->metrics, name, metric);
    if (HASH_ADD_FAILED(metric)) {
        free(metric);
        return NULL;
    }
    return metric;
}

static struct required_metric *entry_of(const struct user *user, const struct metric *metric)
{
    struct required_metric *entry;

    HASH_FIND_PTR(user->metrics, &metric, entry);
    return entry;
}

static void drop_if_unused(struct state *state, struct metric *metric)
{
    if (metric->users > 0)
        return;
    HASH_DEL(state->metrics, metric);
    array_release(&metric->values);
    free(metric);
}

static struct required_metric *add_entry(struct user *user, struct metric *metric)
{
    struct required_metric *entry = calloc(1, sizeof *entry);

    if (!entry)
        return NULL;
    entry->metric = metric;
    HASH_ADD_PTR(user->metrics, metric, entry);
    if (HASH_ADD_FAILED(entry)) {
        free(entry);
        return NULL;
    }
    metric->users++;
    user->state->metric_changes++;
    return entry;
}

struct metric *metric_acquire(struct user *user, const char *name)
{
    struct metric *metric = find(user->state, name);

    if (!metric && !(metric = add(user->state, name)))
        return NULL;

    struct required_metric *entry = entry_of(user, metric);
    if (!entry && !(entry = add_entry(user, metric))) {
        drop_if_unused(user->state, metric);
        return NULL;
    }
    entry->needs++;
    return metric;
}

void metric_release(struct user *user, struct metric *metric)
{
    struct required_metric *entry = entry_of(user, metric);

    if (!entry || --entry->needs > 0)
        return;
    HASH_DEL(user->metrics, entry);
    free(entry);
    metric->users--;
    user->state->metric_changes++;
    drop_if_unused(user->state, metric);
}
