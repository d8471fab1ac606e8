#include "schedule/schedule.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "schedule/rule.h"

/* What falls due this soon is done now. */
static const double SLACK_SECONDS = 0.02;

/* A metric in a group. */
struct entry {
    struct source *source;
    struct metric *metric;
    const struct metric_rule *rule;
    struct publication *publication;
    double total, per; /* of a ratio, when it was last taken */
    bool fresh;        /* it has never been asked for */
    bool awaited;
    bool owed; /* its group was sent while it was awaited */
    struct entry *prev, *next;
};

struct group {
    const struct collection_group *settings;
    struct rule *rules;
    struct entry *entries;
    double next_collect;
    double next_send;
};

struct schedule {
    const struct config *config;
    struct announcer *announcer;
    struct event *timer;
    double origin;
    double tick; /* the time on the grid for which we last woke */
    size_t count;
    struct group groups[];
};

/* The first time after `now` that is a whole number of steps from `origin`. */
static double next_on_grid(double origin, double step, double now)
{
    return origin + (floor((now + SLACK_SECONDS - origin) / step) + 1) * step;
}

/* Returns whether it has moved past its thresholds. */
static bool take(struct entry *entry)
{
    const struct metric_rule *rule = entry->rule;
    struct reading reading = entry->metric->reading;

    entry->awaited = false;
    if (reading.kind == READING_RATIO) {
        double growth = reading.number - entry->total, span = reading.per - entry->per;

        if (span <= 0 && reading.per > 0)
            return false;
        entry->total = reading.number;
        entry->per = reading.per;
        reading = (struct reading){READING_NUMBER, .number = span > 0 ? fmax(growth, 0) / span : 0};
    }

    double change = publication_set(entry->publication, &reading);
    return isinf(change) || (rule->value_threshold >= 0 && change >= rule->value_threshold &&
                             (rule->percent_threshold == 0 ||
                              change > fabs(reading.number) * rule->percent_threshold / 100));
}

static void send_group(struct group *group)
{
    for (struct entry *entry = group->entries; entry; entry = entry->next) {
        entry->owed = entry->awaited;
        if (!entry->awaited)
            publication_send(entry->publication);
    }
}

/* Takes what was awaited from `source`, or with NULL from all that answer at once. */
static void settle(struct schedule *schedule, struct group *group, const struct source *source,
                   double now)
{
    bool moved = false;

    for (struct entry *entry = group->entries; entry; entry = entry->next) {
        if (entry->awaited && !entry->metric->wanted &&
            (source ? entry->source == source : !entry->source->slow))
            moved |= take(entry);
    }

    /* After a late reading, the group goes out only if it has not just done so. */
    bool sent_already = false;
    for (struct entry *entry = group->entries; source && entry; entry = entry->next) {
        if (entry->owed && !entry->awaited) {
            entry->owed = false;
            sent_already = true;
            publication_send(entry->publication);
        }
    }
    if (sent_already || !(moved || (!source && group->next_send <= now + SLACK_SECONDS)))
        return;
    send_group(group);
    group->next_send = next_on_grid(schedule->tick, group->settings->time_threshold, now);
}

static void on_refreshed(void *context, struct source *source)
{
    struct schedule *schedule = context;
    double now = clock_monotonic();

    for (size_t i = 0; i < schedule->count; i++)
        settle(schedule, &schedule->groups[i], source, now);
}

static void ask_for_due(const struct schedule *schedule, struct group *group, double now)
{
    bool due = group->next_collect <= now + SLACK_SECONDS;

    for (struct entry *entry = group->entries; entry; entry = entry->next) {
        if (due || entry->fresh) {
            entry->fresh = false;
            entry->awaited = entry->metric->wanted = entry->source->asked = true;
        }
    }
    if (due)
        group->next_collect = next_on_grid(schedule->origin, group->settings->collect_every, now);
}

static void refresh_asked(const struct group *group, double now)
{
    for (const struct entry *entry = group->entries; entry; entry = entry->next) {
        struct source *source = entry->source;

        if (!source->asked)
            continue;
        source->asked = false;
        source->refresh(source, now);
        for (size_t i = 0; i < source->count && !source->slow; i++)
            source->metrics[i].wanted = false;
    }
}

static double next_due(const struct schedule *schedule)
{
    double due = INFINITY;

    for (size_t i = 0; i < schedule->count; i++) {
        const struct group *group = &schedule->groups[i];

        if (group->entries)
            due = fmin(due, fmin(group->next_collect, group->next_send));
    }
    return due;
}

/* libevent reads the coarse clock, which lags. A timer that ends between two of its ticks wakes the
 * loop twice, so this one ends just before the last tick. */
static void wake_at(struct schedule *schedule, double due)
{
    struct timespec resolution;

    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    event_base_update_cache_time(event_get_base(schedule->timer));

    double tick = resolution.tv_nsec / 1e9;
    loop_after(schedule->timer, floor((due - clock_monotonic()) / tick) * tick - tick / 8);
}

static void on_timer(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct schedule *schedule = context;
    double now = clock_monotonic(), due = next_due(schedule);

    if (due <= now + SLACK_SECONDS)
        schedule->tick = due;
    for (size_t i = 0; i < schedule->count; i++)
        ask_for_due(schedule, &schedule->groups[i], now);
    for (size_t i = 0; i < schedule->count; i++)
        refresh_asked(&schedule->groups[i], now);
    for (size_t i = 0; i < schedule->count; i++)
        settle(schedule, &schedule->groups[i], NULL, now);

    due = next_due(schedule);
    if (isfinite(due))
        wake_at(schedule, due);
}

static int add_entry(struct schedule *schedule, struct group *group, const struct entry *model,
                     const char *title)
{
    struct metric_description description = *model->metric->description;
    double threshold = group->settings->time_threshold;
    struct entry *entry = malloc(sizeof *entry);

    if (title[0])
        description.title = title;

    /* Receivers judge by tmax how long a silence means that the host is down, or a value stale.
     * They allow four times as long, so Ganglia's usual figures can stay where they are close. */
    if (strcmp(description.name, "heartbeat") == 0 ||
        (description.tmax > 0 && threshold > 2.0 * description.tmax))
        description.tmax = (uint32_t)fmin(ceil(threshold), UINT32_MAX);
    if (!entry)
        return -1;
    *entry = *model;
    entry->publication = publication_create(schedule->announcer, &description);
    if (!entry->publication) {
        free(entry);
        return -1;
    }
    DL_APPEND(group->entries, entry);
    return 0;
}

/* The default groups come last, and take only what the others have not named for certain. */
static int add_metric(struct schedule *schedule, struct source *source, struct metric *metric)
{
    char title[RULE_TITLE_SIZE];
    bool taken = false;

    for (size_t i = 0; i < schedule->count; i++) {
        struct group *group = &schedule->groups[i];
        bool closed = taken && group->settings->is_default;

        for (size_t at = 0; at < group->settings->rules.count; at++) {
            struct rule *rule = &group->rules[at];
            struct entry entry = {source, metric, rule->settings, .fresh = true};

            if (!rule_matches(rule, metric->description, title))
                continue;
            rule->used = true;
            if (!closed && add_entry(schedule, group, &entry, title) < 0)
                return -1;
            taken |= rule->exact || rule->pattern;
            closed = true;
        }
    }
    return 0;
}

/* NULL stands for any. */
static void remove_entries(struct group *group, const struct source *source,
                           const struct metric_rule *rule)
{
    struct entry *entry, *following;

    DL_FOREACH_SAFE (group->entries, entry, following) {
        if ((source && entry->source != source) || (rule && entry->rule != rule))
            continue;
        DL_DELETE(group->entries, entry);
        publication_destroy(entry->publication);
        free(entry);
    }
}

/* Modules tell their metrics late, so a name may have stood for others until now. */
static void find_exact_names(struct group *group, const struct source *source)
{
    for (size_t at = 0; at < group->settings->rules.count; at++) {
        struct rule *rule = &group->rules[at];

        if (rule->pattern || rule->exact || !source_has_metric(source, rule->settings->name))
            continue;
        rule->exact = true;
        if (rule->used)
            remove_entries(group, NULL, rule->settings);
    }
}

int schedule_add_source(struct schedule *schedule, struct source *source)
{
    source->refreshed = on_refreshed;
    source->listener = schedule;
    loop_after(schedule->timer, 0);
    for (size_t i = 0; i < schedule->count; i++)
        find_exact_names(&schedule->groups[i], source);
    for (size_t i = 0; i < source->count; i++) {
        if (add_metric(schedule, source, &source->metrics[i]) < 0)
            return -1;
    }
    return 0;
}

void schedule_remove_source(struct schedule *schedule, struct source *source)
{
    source->refreshed = NULL;
    for (size_t i = 0; i < schedule->count; i++)
        remove_entries(&schedule->groups[i], source, NULL);
}

void schedule_warn_of_unknown(const struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const struct group *group = &schedule->groups[i];

        for (size_t at = 0; at < group->settings->rules.count; at++) {
            const struct metric_rule *rule = group->rules[at].settings;
            struct error warning;

            if (group->rules[at].used || rule->is_pattern || group->settings->is_default)
                continue;
            error_set(&warning, 0, "no module has the metric \"%s\"; `gmond -m` lists them",
                      rule->name);
            config_blame(schedule->config, rule->line, &warning);
            log_warning("%s", warning.text);
        }
    }
}

void schedule_visit(const struct schedule *schedule, schedule_visitor *visit, void *context)
{
    for (size_t i = 0; i < schedule->count; i++) {
        const struct group *group = &schedule->groups[i];

        for (const struct entry *entry = group->entries; entry; entry = entry->next)
            visit(context, group->settings, entry->metric);
    }
}

static int add_group(struct schedule *schedule, const struct collection_group *settings,
                     struct error *error)
{
    struct rule *rules = calloc(settings->rules.count + 1, sizeof *rules);

    if (!rules)
        return error_no_memory(error);
    schedule->groups[schedule->count++] =
        (struct group){.settings = settings,
                       .rules = rules,
                       .next_collect = settings->once ? INFINITY : schedule->origin,
                       .next_send = schedule->origin};
    for (size_t i = 0; i < settings->rules.count; i++) {
        if (rule_compile(&rules[i], &settings->rules.items[i], error) < 0)
            return config_blame(schedule->config, settings->rules.items[i].line, error);
        rules[i].exact = settings->is_default;
    }
    return 0;
}

struct schedule *schedule_create(struct event_base *base, const struct config *config,
                                 struct announcer *announcer, struct error *error)
{
    struct schedule *schedule =
        calloc(1, sizeof *schedule + config->groups.count * sizeof(struct group));

    if (!schedule) {
        error_no_memory(error);
        return NULL;
    }
    schedule->config = config;
    schedule->announcer = announcer;
    schedule->tick = schedule->origin = clock_monotonic();
    schedule->timer = evtimer_new(base, on_timer, schedule);

    int status = schedule->timer ? 0 : error_no_memory(error);
    for (size_t i = 0; i < config->groups.count && status == 0; i++)
        status = add_group(schedule, &config->groups.items[i], error);
    if (status == 0)
        return schedule;
    schedule_destroy(schedule);
    return NULL;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    for (size_t i = 0; i < schedule->count; i++) {
        struct group *group = &schedule->groups[i];

        remove_entries(group, NULL, NULL);
        for (size_t at = 0; at < group->settings->rules.count; at++)
            rule_release(&group->rules[at]);
        free(group->rules);
    }
    loop_free_event(schedule->timer);
    free(schedule);
}
