#include "alerts/alerts.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "alerts/commands.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/string_list.h"

#define REVIEW_SECONDS 0.25

enum watch_state { WATCH_QUIET, WATCH_PENDING, WATCH_FIRING, WATCH_STATES };

/* One rule on one series, or on one host's being down. */
struct watch {
    const struct alert_config *rule;
    const struct host *host;
    const struct series *series; /* may be NULL */
    struct watch *sibling;       /* on the same series or host */
    enum watch_state state;
    double judged; /* the last value that was known */
    double since;  /* when it was first met; on the wall clock once it fires */
    struct watch *prev, *next;
};

/* One that was firing before a restart, and whose watch is yet to be made. */
struct recollection {
    UT_hash_handle hh;
    double since;
    char key[];
};

struct alerts {
    const struct alert_config *rules;
    struct watch *watches[WATCH_STATES];
    struct recollection *recollections;
    struct pack key;
    struct commands *commands;
    struct event *review;
    void (*changed)(void *context);
    void *context;
};

static void move(struct alerts *alerts, struct watch *watch, enum watch_state state)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
    DL_DELETE(alerts->watches[watch->state], watch);
    DL_APPEND(alerts->watches[state], watch);
    watch->state = state;
}

static struct view_alert describe(const struct watch *watch)
{
    const struct track *track = watch->series ? watch->series->data : NULL;

    return (struct view_alert){.name = watch->rule->name,
                               .condition = watch->rule->text,
                               .cluster = watch->host->cluster->name,
                               .host = watch->host->name,
                               .metric = track ? watch->series->metadata->name : NULL,
                               .value = track ? track->level : NAN,
                               .since = watch->since};
}

static void announce(struct alerts *alerts, const struct watch *watch, const char *state)
{
    struct view_alert alert = describe(watch);

    alert.value = watch->judged;
    if (alert.metric)
        log_info("alert \"%s\" %s on %s in %s: %s is %g", alert.name, state, alert.host,
                 alert.cluster, alert.metric, alert.value);
    else
        log_info("alert \"%s\" %s on %s in %s", alert.name, state, alert.host, alert.cluster);
    if (watch->rule->command)
        commands_run(alerts->commands, watch->rule->command, &alert, state);
    alerts->changed(alerts->context);
}

static void fire_if_due(struct alerts *alerts, struct watch *watch, double now)
{
    /* A host that has fallen silent may be dead, and then its last value proves nothing. */
    double held_until = watch->series ? fmin(now, watch->host->heard) : now;

    if (fmax(0, held_until - watch->since) < watch->rule->condition.seconds)
        return;
    watch->since = clock_wall();
    move(alerts, watch, WATCH_FIRING);
    announce(alerts, watch, "firing");
}

static void on_review(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct alerts *alerts = context;
    struct watch *watch, *next;
    double now = clock_monotonic();

    DL_FOREACH_SAFE (alerts->watches[WATCH_PENDING], watch, next)
        fire_if_due(alerts, watch, now);
    if (alerts->watches[WATCH_PENDING])
        loop_after(alerts->review, REVIEW_SECONDS);
}

static void judge(struct alerts *alerts, struct watch *watch, bool is_met)
{
    if (is_met && watch->state == WATCH_QUIET) {
        watch->since = clock_monotonic();
        move(alerts, watch, WATCH_PENDING);
        fire_if_due(alerts, watch, watch->since);
        if (!evtimer_pending(alerts->review, NULL))
            loop_after(alerts->review, REVIEW_SECONDS);
    } else if (!is_met && watch->state != WATCH_QUIET) {
        if (watch->state == WATCH_FIRING)
            announce(alerts, watch, "cleared");
        move(alerts, watch, WATCH_QUIET);
    }
}

/* What is unknown neither starts an alert nor clears one. */
static void judge_series(struct alerts *alerts, const struct series *series, bool host_is_up)
{
    const struct track *track = series->data;

    for (struct watch *watch = track ? track->watches : NULL; watch; watch = watch->sibling) {
        if (!isnan(track->level))
            watch->judged = track->level;
        if (host_is_up && !isnan(track->level))
            judge(alerts, watch, condition_is_met(&watch->rule->condition, track->level));
        else if (watch->state == WATCH_PENDING)
            move(alerts, watch, WATCH_QUIET);
    }
}

static bool matches(const struct condition *condition, const struct host *host,
                    const struct series *series)
{
    return !condition->metric == !series &&
           (!series || fnmatch(condition->metric, series->metadata->name, 0) == 0) &&
           fnmatch(condition->host, host->name, 0) == 0 &&
           fnmatch(condition->cluster, host->cluster->name, 0) == 0;
}

static const struct pack *key_of(struct alerts *alerts, const struct view_alert *alert)
{
    pack_reset(&alerts->key);
    string_list_add_all(&alerts->key, alert->name, alert->cluster, alert->host,
                        alert->metric ? alert->metric : "", NULL);
    return &alerts->key;
}

void alerts_recall(struct alerts *alerts, const struct view_alert *alert)
{
    const struct pack *key = key_of(alerts, alert);
    struct recollection *recollection =
        key->failed ? NULL : malloc(sizeof *recollection + key->size);

    if (!recollection)
        return;
    recollection->since = alert->since;
    memcpy(recollection->key, key->data, key->size);
    HASH_ADD(hh, alerts->recollections, key, key->size, recollection);
    if (HASH_ADD_FAILED(recollection))
        free(recollection);
}

static void resume_firing(struct alerts *alerts, struct watch *watch)
{
    struct view_alert alert = describe(watch);
    const struct pack *key = key_of(alerts, &alert);
    struct recollection *recollection;

    HASH_FIND(hh, alerts->recollections, key->data, key->size, recollection);
    if (!recollection)
        return;
    watch->since = recollection->since;
    move(alerts, watch, WATCH_FIRING);
    HASH_DEL(alerts->recollections, recollection);
    free(recollection);
}

static struct watch *add_watches(struct alerts *alerts, const struct host *host,
                                 const struct series *series)
{
    const struct alert_config *rule;
    struct watch *first = NULL;

    DL_FOREACH (alerts->rules, rule) {
        struct watch *watch =
            matches(&rule->condition, host, series) ? malloc(sizeof *watch) : NULL;

        if (!watch)
            continue;
        *watch = (struct watch){
            .rule = rule, .host = host, .series = series, .sibling = first, .judged = NAN};
        DL_APPEND(alerts->watches[WATCH_QUIET], watch);
        if (alerts->recollections)
            resume_firing(alerts, watch);
        first = watch;
    }
    return first;
}

static void remove_watches(struct alerts *alerts, struct watch **first)
{
    while (*first) {
        struct watch *watch = *first;

        *first = watch->sibling;
        if (watch->state == WATCH_FIRING)
            announce(alerts, watch, "gone");
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
        DL_DELETE(alerts->watches[watch->state], watch);
        free(watch);
    }
}

void alerts_series_set(struct alerts *alerts, struct series *series, bool is_first)
{
    struct track *track = series->data;
    const struct presence *presence = series->host->data;

    if (is_first)
        track->watches = add_watches(alerts, series->host, series);
    judge_series(alerts, series, presence && presence->up);
}

void alerts_series_stale(struct alerts *alerts, const struct series *series)
{
    const struct presence *presence = series->host->data;

    judge_series(alerts, series, presence && presence->up);
}

void alerts_series_released(struct alerts *alerts, struct series *series)
{
    if (series->data)
        remove_watches(alerts, &((struct track *)series->data)->watches);
}

void alerts_host_turned(struct alerts *alerts, struct host *host, bool up)
{
    struct presence *presence = host->data;
    const struct series *series;

    if (!alerts->rules)
        return;
    if ((!up || alerts->recollections) && !presence->watches)
        presence->watches = add_watches(alerts, host, NULL);
    for (struct watch *watch = presence->watches; watch; watch = watch->sibling)
        judge(alerts, watch, !up);
    for (size_t at = 0; (series = host_next_series(host, &at));)
        judge_series(alerts, series, up);
}

void alerts_host_released(struct alerts *alerts, struct host *host)
{
    if (host->data)
        remove_watches(alerts, &((struct presence *)host->data)->watches);
}

void alerts_visit(const struct alerts *alerts, view_alert_visitor *visit, void *visitor)
{
    const struct watch *watch;

    DL_FOREACH (alerts->watches[WATCH_FIRING], watch) {
        struct view_alert alert = describe(watch);

        visit(visitor, &alert);
    }
}

void alerts_visit_recalled(const struct alerts *alerts, view_alert_visitor *visit, void *visitor)
{
    for (const struct recollection *each = alerts->recollections; each; each = each->hh.next) {
        struct view_alert alert = {.name = each->key, .since = each->since};

        alert.cluster = strchr(alert.name, '\0') + 1;
        alert.host = strchr(alert.cluster, '\0') + 1;
        alert.metric = strchr(alert.host, '\0') + 1;
        visit(visitor, &alert);
    }
}

struct alerts *alerts_create(struct event_base *base, const struct alert_config *rules,
                             void (*changed)(void *context), void *context)
{
    struct alerts *alerts = malloc(sizeof *alerts);

    if (!alerts)
        return NULL;
    *alerts = (struct alerts){.rules = rules,
                              .commands = commands_create(base),
                              .review = evtimer_new(base, on_review, alerts),
                              .changed = changed,
                              .context = context};
    if (alerts->commands && alerts->review)
        return alerts;
    alerts_destroy(alerts);
    return NULL;
}

void alerts_destroy(struct alerts *alerts)
{
    struct watch *watch, *next;

    if (!alerts)
        return;
    for (size_t state = 0; state < WATCH_STATES; state++)
        DL_FOREACH_SAFE (alerts->watches[state], watch, next)
            free(watch);

    struct recollection *recollection = alerts->recollections, *following;
    HASH_CLEAR(hh, alerts->recollections);
    for (; recollection; recollection = following) {
        following = recollection->hh.next;
        free(recollection);
    }
    pack_release(&alerts->key);
    commands_destroy(alerts->commands);
    loop_free_event(alerts->review);
    free(alerts);
}
